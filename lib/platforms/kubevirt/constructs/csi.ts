import { Container, InfraComponent, SOCKET_FOLDER, TENANT_KUBECONFIG } from './infra-component';
import { CsiOptions, CsiStorageClass } from './props';
import { Labels, Tenant } from './tenant';
import { fromField, grant, rule, serviceAccount } from '../../../bootstrap/model/objects';
import { VmSpec } from '../../../cluster/spec/pools';
import { COMPONENT_LABEL, labelList } from '../../../description/labels';
import { CSI_NODE_PLUGIN } from '../description';

const DRIVER = 'csi.kubevirt.io';
const SIDECARS = {
  'csi-provisioner': 'v6.3.0',
  'csi-attacher': 'v4.12.0',
  'csi-resizer': 'v2.2.1',
  'csi-node-driver-registrar': 'v2.17.0',
};
const STORAGE = 'storage.k8s.io';
const PLUGIN_FOLDER = `/var/lib/kubelet/plugins/${DRIVER}`;

/** The annotations by which the CSI driver finds a Node's VM. Every node has them, so `csi` can be turned on later. */
export function csiNodeAnnotations(tenant: Tenant, vm: VmSpec): Labels {
  return { [`${DRIVER}/infra-vm-name`]: vm.vmName, [`${DRIVER}/infra-vm-namespace`]: tenant.namespace };
}

export function csiStorageClasses({ storageClasses = { kubevirt: {} } }: CsiOptions): [string, CsiStorageClass][] {
  return Object.entries(storageClasses);
}

function sidecar(name: keyof typeof SIDECARS, ...args: string[]): Container {
  return { name, image: `registry.k8s.io/sig-storage/${name}:${SIDECARS[name]}`, args };
}

/** The DaemonSet that mounts volumes on the cluster's nodes, with its account. */
function nodePlugin(image: string): object[] {
  const metadata = { ...CSI_NODE_PLUGIN };
  const labels = { 'app.kubernetes.io/name': metadata.name };
  const hostPaths = {
    kubelet: '/var/lib/kubelet',
    plugin: PLUGIN_FOLDER,
    registry: '/var/lib/kubelet/plugins_registry',
    dev: '/dev',
    udev: '/run/udev',
  };
  const registrarArgs = ['--csi-address=/csi/csi.sock', `--kubelet-registration-path=${PLUGIN_FOLDER}/csi.sock`];
  const socket = { name: 'plugin', mountPath: '/csi' };
  const pod = {
    serviceAccountName: metadata.name,
    priorityClassName: 'system-node-critical',
    tolerations: [{ operator: 'Exists' }],
    containers: [
      {
        name: 'driver',
        image,
        args: ['--endpoint=unix:/csi/csi.sock', '--node-name=$(NODE_NAME)', '--run-controller-service=false'],
        env: [fromField('NODE_NAME', 'spec.nodeName')],
        securityContext: { privileged: true },
        volumeMounts: [
          socket,
          { name: 'kubelet', mountPath: hostPaths.kubelet, mountPropagation: 'Bidirectional' },
          ...(['dev', 'udev'] as const).map(name => ({ name, mountPath: hostPaths[name] })),
        ],
      },
      {
        ...sidecar('csi-node-driver-registrar', ...registrarArgs),
        volumeMounts: [socket, { name: 'registry', mountPath: '/registration' }],
      },
    ],
    volumes: Object.entries(hostPaths).map(([name, path]) => ({ name, hostPath: { path, type: 'DirectoryOrCreate' } })),
  };
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    ...grant({ name: metadata.name }, serviceAccount(metadata), [rule('', 'nodes', 'get')]),
    { apiVersion: 'apps/v1', kind: 'DaemonSet', metadata, spec },
  ];
}

/** What the CSI driver needs inside the cluster that it serves. */
function tenantObjects(options: CsiOptions): object[] {
  const classes = csiStorageClasses(options);
  return [
    {
      apiVersion: `${STORAGE}/v1`,
      kind: 'CSIDriver',
      metadata: { name: DRIVER },
      spec: { attachRequired: true, fsGroupPolicy: 'ReadWriteOnceWithFSType' },
    },
    ...classes.map(([name, { infraStorageClassName, reclaimPolicy = 'Delete', isDefault = classes.length === 1 }]) => ({
      apiVersion: `${STORAGE}/v1`,
      kind: 'StorageClass',
      metadata: { name, annotations: { 'storageclass.kubernetes.io/is-default-class': String(isDefault) } },
      provisioner: DRIVER,
      parameters: { infraStorageClassName, bus: 'scsi' },
      reclaimPolicy,
      allowVolumeExpansion: options.volumeExpansion ?? false,
    })),
    ...nodePlugin(options.image),
  ];
}

export function csiDriver(tenant: Tenant, options: CsiOptions): InfraComponent {
  const { image, volumeExpansion } = options;
  const infraClasses = csiStorageClasses(options).map(([, { infraStorageClassName }]) => infraStorageClassName);
  const enforcement = {
    allowList: [...new Set(infraClasses.filter(Boolean))],
    allowDefault: infraClasses.includes(undefined),
    allowAll: false,
  };
  // The driver touches only volumes with these labels, so they can never change.
  const labels = labelList({ ...tenant.labels, [COMPONENT_LABEL]: 'volume' });
  const common = [`--csi-address=${SOCKET_FOLDER}/csi.sock`, `--kubeconfig=${TENANT_KUBECONFIG}`, '--timeout=3m'];
  const forExpansion = <T>(...entries: T[]): T[] => volumeExpansion ? entries : [];
  return {
    name: 'csi',
    containers: [
      {
        name: 'driver',
        image,
        args: [
          `--endpoint=unix://${SOCKET_FOLDER}/csi.sock`,
          `--infra-cluster-namespace=${tenant.namespace}`,
          `--infra-cluster-labels=${labels}`,
          `--tenant-cluster-kubeconfig=${TENANT_KUBECONFIG}`,
          '--run-node-service=false',
        ],
        env: [{ name: 'INFRA_STORAGE_CLASS_ENFORCEMENT', value: JSON.stringify(enforcement) }],
      },
      sidecar('csi-provisioner', ...common, '--default-fstype=ext4'),
      sidecar('csi-attacher', ...common),
      ...forExpansion(sidecar('csi-resizer', ...common, '--handle-volume-inuse-error=false')),
    ],
    infraRules: [
      rule('cdi.kubevirt.io', 'datavolumes', 'get create delete'),
      rule('kubevirt.io', 'virtualmachines', 'get'),
      rule('kubevirt.io', 'virtualmachineinstances', 'get list'),
      rule(
        'subresources.kubevirt.io',
        'virtualmachines/addvolume virtualmachines/removevolume virtualmachineinstances/removevolume',
        'update',
      ),
      ...forExpansion(rule('', 'persistentvolumeclaims', 'get patch')),
    ],
    infraClusterRules: volumeExpansion ? [rule('', 'persistentvolumes', 'get')] : undefined,
    tenantRules: [
      rule('', 'persistentvolumes', 'get list watch create patch delete'),
      rule('', 'persistentvolumeclaims', 'get list watch update'),
      rule('', 'events', 'create patch'),
      rule(STORAGE, 'storageclasses csinodes', 'get list watch'),
      rule(STORAGE, 'volumeattachments', 'get list watch patch'),
      rule(STORAGE, 'volumeattachments/status', 'patch'),
      ...forExpansion(
        rule('', 'persistentvolumeclaims/status', 'patch'),
        rule(STORAGE, 'volumeattributesclasses', 'get list watch'),
      ),
    ],
    tenantObjects: tenantObjects(options),
  };
}
