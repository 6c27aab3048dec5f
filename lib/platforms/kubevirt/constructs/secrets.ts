import { Lazy } from 'cdk8s';
import { Construct } from 'constructs';
import { TenantInput } from './input';
import { ExternalSecretsOptions, SecretManifest } from './props';
import { SharedScripts } from './shared-scripts';
import { Metadata, Tenant } from './tenant';
import { KubernetesObject } from '../../../bootstrap/model/objects';
import { Field } from '../../../cluster/input/faults';
import { LABEL_DOMAIN } from '../../../description/labels';
import { ClusterIdentity } from '../../../identity/cluster-identity';
import { PUBLIC_ONLY_VARIABLE } from '../../../identity/environment';
import { DesiredCluster } from '../../../synth/platform-stages';
import { AssetFile } from '../../../util/atomic-files';
import { toYaml } from '../../../util/yaml';

const SECRETS_MANIFEST = 'secrets.k8s.yaml';
export const LARGEST_SECRET_BYTES = 1024 * 1024;

/** A label's value cannot hold spaces, so the API server refuses the object, and its message quotes this text. */
const DO_NOT_DEPLOY = { [`${LABEL_DOMAIN}/do-not-deploy`]: 'made with Identity.forTesting(), whose keys are public' };

export type SecretValues = Record<string, string | Buffer>;

export interface SecretRequest {
  readonly metadata: Metadata;
  readonly type?: string;
  /** Names the content in a message, as in "The seed of worker-0". */
  readonly what: string;
  /** Whether each value is a JSON object. A store can hold those as they are, because none can be taken for base64. */
  readonly isJson?: boolean;
  /** What `values` leaves out, with `externalSecrets`. */
  readonly scripts?: SharedScripts;
  values(desired: DesiredCluster): SecretValues;
}

export function checkSecretOptions(input: TenantInput, identity: ClusterIdentity, field: Field): void {
  if (!input.secretsInChart) return;
  const prop = field.at('secretsInChart');
  if (input.externalSecrets) prop.refuse(true, 'externalSecrets is set too, so leave one of them out');
  if (identity.absentSecrets) prop.refuse(true, `that needs the secrets. ${identity.absentSecrets}`);
  else if (!identity.hasSecrets) prop.refuse(true, `that needs the secrets, so unset ${PUBLIC_ONLY_VARIABLE}`);
}

function configMapOf(scripts: SharedScripts, tenant: Tenant): string {
  return tenant.name(`scripts-${scripts.name}`);
}

function externalSecret(request: SecretRequest, options: ExternalSecretsOptions, tenant: Tenant): KubernetesObject {
  const { metadata, type = 'Opaque', scripts } = request;
  const { storeName, storeKind = 'SecretStore', keyPrefix = '' } = options;
  // The operator's defaults inside the lists are spelt out, or a GitOps tool would always find a difference.
  const extract = {
    key: keyPrefix + metadata.name,
    decodingStrategy: request.isJson ? 'Auto' : 'Base64',
    conversionStrategy: 'Default',
    metadataPolicy: 'None',
  };
  const configMap = scripts
    && { name: configMapOf(scripts, tenant), items: scripts.keys.map(key => ({ key, templateAs: 'Values' })) };
  const completion = configMap && { mergePolicy: 'Merge', templateFrom: [{ target: 'Data', configMap }] };
  return {
    apiVersion: 'external-secrets.io/v1',
    kind: 'ExternalSecret',
    metadata,
    spec: {
      secretStoreRef: { name: storeName, kind: storeKind },
      target: { name: metadata.name, template: { type, metadata: { labels: metadata.labels }, ...completion } },
      dataFrom: [{ extract }],
    },
  };
}

function checkSize(what: string, values: Buffer[]): void {
  const bytes = values.reduce((sum, { length }) => sum + length, 0);
  if (bytes > LARGEST_SECRET_BYTES) {
    throw new Error(`${what} has ${bytes} bytes, and a Secret holds ${LARGEST_SECRET_BYTES}. `
      + 'Give large addons by "url" and "sha256", which has no such limit, or take something out of "files".');
  }
}

/** With `stringData`, a GitOps tool would never find the Secret as it applied it. */
function secret({ metadata, type = 'Opaque' }: SecretRequest, data: unknown): KubernetesObject {
  return { apiVersion: 'v1', kind: 'Secret', metadata, type, data };
}

/** A cluster may have a thousand seeds of 100 kB, so only their bytes are kept, and each text is made on demand. */
function manifestOf(request: SecretRequest, desired: DesiredCluster): SecretManifest {
  const { scripts } = request;
  const given = Object.entries(request.values(desired));
  const own = Object.fromEntries(given.map(([key, value]) => [key, Buffer.from(value)]));
  const whole = (): Record<string, Buffer> => scripts?.completed(own) ?? own;
  checkSize(request.what, Object.values(whole()));
  const encoded = (values: Record<string, Buffer>, encoding: BufferEncoding): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([key, bytes]) => [key, bytes.toString(encoding)]));
  const data = (): Record<string, string> => encoded(whole(), 'base64');
  const head = toYaml(secret(request, undefined));
  return {
    name: request.metadata.name,
    get data() {
      return data();
    },
    get yaml() {
      // Base64 in quotes needs no escapes, and a YAML library would spend seconds on finding that out.
      const lines = Object.entries(data()).map(([key, value]) => `  ${JSON.stringify(key)}: "${value}"\n`);
      return `${head}data:\n${lines.join('')}`;
    },
    get storeValue() {
      return JSON.stringify(encoded(scripts?.marked(own) ?? own, request.isJson ? 'utf8' : 'base64'));
    },
  };
}

/** The Secrets for one Kubernetes cluster. They go into a file of the asset folder, and on request into the chart. */
export class Secrets {
  private readonly requests: SecretRequest[] = [];
  private rendered: SecretManifest[] = [];

  constructor(
    private readonly root: Construct,
    private readonly tenant: Tenant,
    private readonly options: TenantInput,
    private readonly identity: ClusterIdentity,
    readonly file: string = SECRETS_MANIFEST,
  ) {}

  /** Whether the user must apply `file` beside the chart. */
  get needsFile(): boolean {
    return this.requests.length > 0 && !this.options.secretsInChart && !this.options.externalSecrets;
  }

  /** The Secrets as `render` made them last. */
  get manifests(): SecretManifest[] {
    return this.rendered;
  }

  add(scope: Construct, id: string, request: SecretRequest): void {
    const index = this.requests.push(request) - 1;
    const { secretsInChart, externalSecrets } = this.options;
    if (externalSecrets) this.tenant.add(scope, id, externalSecret(request, externalSecrets, this.tenant));
    if (request.scripts) this.addScripts(request.scripts);
    if (!secretsInChart) return;
    // Only the testing identity has no asset folder.
    const labels = { ...request.metadata.labels, ...!this.identity.folder && DO_NOT_DEPLOY };
    // cdk8s validates the app, which calls `render`, before it resolves the value.
    const data = Lazy.any({ produce: () => this.rendered[index]?.data });
    this.tenant.add(scope, id, secret({ ...request, metadata: { ...request.metadata, labels } }, data));
  }

  private addScripts(scripts: SharedScripts): void {
    const { root, tenant } = this;
    const id = `Scripts-${scripts.name}`;
    if (root.node.tryFindChild(id)) return;
    const metadata = tenant.metadata(configMapOf(scripts, tenant));
    tenant.add(root, id, { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: scripts.templates });
  }

  /** Renders the Secrets, and returns their file unless there are none. */
  render(desired: DesiredCluster): AssetFile[] {
    const manifests = this.rendered = this.requests.map(request => manifestOf(request, desired));
    function* content(): Iterable<string> {
      for (const { yaml } of manifests) yield `---\n${yaml}`;
    }
    return manifests.length > 0 ? [{ path: this.file, content }] : [];
  }
}
