import { Construct } from 'constructs';
import { Secrets } from './secrets';
import { Tenant } from './tenant';
import { grant, group, Rule, serviceAccount } from '../../bootstrap/objects';
import { ClusterSpec } from '../../cluster/spec';
import { COMPONENT_LABEL } from '../../description/labels';
import { ADMIN_GROUP, Credentials } from '../../identity/credentials';
import { kubeconfig } from '../../identity/kubeconfig';
import { shortDigest } from '../../util/digest';
import { toYaml } from '../../util/yaml';

export const CONFIG_FOLDER = '/etc/component';
/** The component's access to the tenant cluster. */
export const TENANT_KUBECONFIG = '/etc/tenant/kubeconfig';
export const SOCKET_FOLDER = '/run/component';

export interface Container {
  readonly name: string;
  readonly image: string;
  readonly args: string[];
  readonly env?: object[];
}

/** A controller that runs beside the VMs and serves the cluster on them. Its rights on the infra side never enter that cluster. */
export interface InfraComponent {
  readonly name: string;
  readonly containers: Container[];
  /** Files for `CONFIG_FOLDER`. */
  readonly config?: Record<string, string>;
  readonly infraRules: Rule[];
  readonly infraClusterRules?: Rule[];
  readonly tenantRules: Rule[];
  readonly tenantObjects?: object[];
}

export interface ComponentContext {
  readonly tenant: Tenant;
  readonly spec: ClusterSpec;
  readonly secrets: Secrets;
  /** The tenant's API, from inside the infra cluster. */
  readonly server: string;
  readonly kubernetesVersion: string;
}

const RESTRICTED = {
  securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  resources: { requests: { cpu: '10m', memory: '50Mi' } },
};

function podSpec(name: string, { containers }: InfraComponent, kubernetesVersion: string): object {
  const config = { name: 'config', mountPath: CONFIG_FOLDER, readOnly: true };
  const scratch = { name: 'scratch', mountPath: SOCKET_FOLDER };
  const access = (volume: string): object => ({ name: volume, mountPath: '/etc/tenant', readOnly: true });
  const secretVolume = (key: string): object => ({ name: key, secret: { secretName: name, items: [{ key, path: 'kubeconfig' }] } });
  return {
    serviceAccountName: name,
    enableServiceLinks: false,
    securityContext: { seccompProfile: { type: 'RuntimeDefault' } },
    // The publishers build for no other.
    nodeSelector: { 'kubernetes.io/arch': 'amd64' },
    // Not an addon, which is applied only once. This way the component can be turned on, and changed, at any time.
    initContainers: [{
      ...RESTRICTED,
      name: 'setup',
      image: `registry.k8s.io/kubectl:v${kubernetesVersion}`,
      command: ['kubectl'],
      // By force, because a storage class cannot be changed in place.
      args: ['apply', '--force', `--kubeconfig=${TENANT_KUBECONFIG}`, `--cache-dir=${SOCKET_FOLDER}/kubectl`, `--filename=${CONFIG_FOLDER}/tenant.yaml`],
      volumeMounts: [config, scratch, access('setup')],
    }],
    containers: containers.map(container => ({ ...RESTRICTED, ...container, volumeMounts: [config, scratch, access('tenant')] })),
    volumes: [{ name: 'config', configMap: { name } }, { name: 'scratch', emptyDir: {} }, secretVolume('setup'), secretVolume('tenant')],
  };
}

export function addInfraComponent(scope: Construct, id: string, component: InfraComponent, context: ComponentContext): void {
  const { tenant, spec, secrets, server } = context;
  const name = tenant.name(component.name);
  const metadata = tenant.metadata(name, { labels: { [COMPONENT_LABEL]: component.name } });
  const tenantGroup = `virt-cluster:${component.name}`;
  const tenantObjects = [...grant({ name: tenantGroup }, group(tenantGroup), component.tenantRules), ...component.tenantObjects ?? []];
  const data = { ...component.config, 'tenant.yaml': toYaml(...tenantObjects) };
  const access = (credentials: Credentials, userGroup: string): string => kubeconfig({
    clusterName: spec.infraId,
    userName: component.name,
    server,
    tlsServerName: spec.apiName,
    caCertificate: credentials.authority('kubernetes').certificate,
    user: credentials.component(userGroup, component.name),
  });

  const own = new Construct(scope, id);
  secrets.add(own, 'Secret', {
    metadata,
    what: `The access of ${name}`,
    values: credentials => ({ setup: access(credentials, ADMIN_GROUP), tenant: access(credentials, tenantGroup) }),
  });
  // A name outside the namespace must hold the namespace too.
  const clusterWide = { name: `${name}.${tenant.namespace}`, namespace: '', labels: metadata.labels };
  tenant.addAll(own, [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    ...grant(metadata, serviceAccount(metadata), component.infraRules),
    ...component.infraClusterRules ? grant(clusterWide, serviceAccount(metadata), component.infraClusterRules) : [],
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: {
        // One at a time, so that it needs no leader election.
        strategy: { type: 'Recreate' },
        replicas: 1,
        selector: { matchLabels: metadata.labels },
        template: {
          metadata: { labels: metadata.labels, annotations: { [`${COMPONENT_LABEL}-config`]: `digest-${shortDigest(JSON.stringify(data))}` } },
          spec: podSpec(name, component, context.kubernetesVersion),
        },
      },
    },
  ]);
}
