import { Lazy } from 'cdk8s';
import { Construct } from 'constructs';
import { TenantInput } from './input';
import { ExternalSecretsOptions, SecretManifest } from './props';
import { Metadata, Tenant } from './tenant';
import { KubernetesObject } from '../../bootstrap/objects';
import { Field } from '../../cluster/input/faults';
import { ClusterIdentity } from '../../identity/cluster-identity';
import { Credentials } from '../../identity/credentials';
import { PUBLIC_ONLY_VARIABLE } from '../../identity/environment';
import { Asset, Part } from '../../identity/recipes';
import { base64 } from '../../util/encoding';
import { toYaml } from '../../util/yaml';

const SECRETS_MANIFEST = 'secrets.k8s.yaml';
const LARGEST_SECRET_BYTES = 1024 * 1024;

export interface SecretRequest {
  readonly metadata: Metadata;
  readonly type?: string;
  /** For a message, as in "The seed of worker-0". */
  readonly what: string;
  values(credentials: Credentials): Record<string, string>;
  /** As those of a `Recipe` for the values. Without them, the Secret is rendered at each synth. */
  inputs?(credentials: Credentials): unknown;
}

export function checkSecretOptions({ secretsInChart, externalSecrets }: TenantInput, identity: ClusterIdentity, field: Field): void {
  if (secretsInChart && externalSecrets) field.at('secretsInChart').refuse(true, 'externalSecrets is set too, so leave one of them out');
  if (secretsInChart && !identity.hasSecrets) field.at('secretsInChart').refuse(true, `that needs the secrets, so unset ${PUBLIC_ONLY_VARIABLE}`);
}

function externalSecret({ metadata, type = 'Opaque' }: SecretRequest, { storeName, storeKind = 'SecretStore', keyPrefix = '' }: ExternalSecretsOptions): KubernetesObject {
  // The operator's defaults inside the list are spelt out, or a GitOps tool would always find a difference.
  const extract = { key: keyPrefix + metadata.name, decodingStrategy: 'Base64', conversionStrategy: 'Default', metadataPolicy: 'None' };
  return {
    apiVersion: 'external-secrets.io/v1',
    kind: 'ExternalSecret',
    metadata,
    spec: {
      secretStoreRef: { name: storeName, kind: storeKind },
      target: { name: metadata.name, template: { type, metadata: { labels: metadata.labels } } },
      dataFrom: [{ extract }],
    },
  };
}

/** `data`, because a GitOps tool never finds `stringData` as it applied it. */
function encode({ what, values }: SecretRequest, credentials: Credentials): Record<string, string> {
  const entries = Object.entries(values(credentials));
  const bytes = entries.reduce((sum, [, value]) => sum + Buffer.byteLength(value), 0);
  if (bytes > LARGEST_SECRET_BYTES) {
    throw new Error(`${what} has ${bytes} bytes, and a Secret holds ${LARGEST_SECRET_BYTES}. Take something out of its files or the addons.`);
  }
  return Object.fromEntries(entries.map(([key, value]) => [key, base64(value)]));
}

function secret({ metadata, type = 'Opaque' }: SecretRequest, data: unknown): KubernetesObject {
  return { apiVersion: 'v1', kind: 'Secret', metadata, type, data };
}

function manifestOf(request: SecretRequest, credentials: Credentials): SecretManifest {
  const data = encode(request, credentials);
  // Base64 in quotes needs no escapes, and a YAML library would spend seconds on finding that out.
  const lines = Object.entries(data).map(([key, value]) => `  ${JSON.stringify(key)}: "${value}"\n`);
  return { name: request.metadata.name, data, yaml: `${toYaml(secret(request, undefined))}data:\n${lines.join('')}` };
}

/** The Secrets for one Kubernetes cluster. They go into a file of the asset folder, and on request into the chart. */
export class Secrets {
  private readonly requests: SecretRequest[] = [];
  /** Those of the last `asset`, which is called before the chart is written. */
  private rendered: SecretManifest[] = [];

  constructor(private readonly tenant: Tenant, private readonly options: TenantInput, readonly file: string = SECRETS_MANIFEST) {}

  /** Whether the chart alone brings them about. */
  get areInChart(): boolean {
    return Boolean(this.options.secretsInChart || this.options.externalSecrets);
  }

  get isEmpty(): boolean {
    return this.requests.length === 0;
  }

  /** For `onSecrets`. */
  get manifests(): SecretManifest[] {
    return this.rendered;
  }

  add(scope: Construct, id: string, request: SecretRequest): void {
    const index = this.requests.push(request) - 1;
    const { secretsInChart, externalSecrets } = this.options;
    if (externalSecrets) this.tenant.add(scope, id, externalSecret(request, externalSecrets));
    if (secretsInChart) this.tenant.add(scope, id, secret(request, Lazy.any({ produce: () => this.rendered[index]?.data })));
  }

  asset(credentials: Credentials): Asset[] {
    // Only where they are asked for: they are most of a large synth's time and memory.
    this.rendered = this.options.secretsInChart || this.options.onSecrets ? this.requests.map(request => manifestOf(request, credentials)) : [];
    const parts = this.requests.map((request, index): Part => {
      const render = (): string => `---\n${(this.rendered[index] ?? manifestOf(request, credentials)).yaml}`;
      return request.inputs ? { inputs: [request.metadata, request.type, request.inputs(credentials)], render } : render();
    });
    return this.isEmpty ? [] : [{ path: this.file, parts }];
  }
}
