/** What the infra cluster gets besides Kubernetes: storage, and the operators that install KubeVirt and CDI. */

const RBAC = 'rbac.authorization.k8s.io';
const KUBEVIRT_TAG = 'v1.9.0';
const CDI_TAG = 'v1.66.0';

export const INFRA_RANGES = { podCidrs: ['10.244.0.0/16'], serviceCidrs: ['10.96.0.0/16'] };

function image(program: string, tag: string) {
  return `registry.lab.test/infra/${program}:${tag}`;
}

function variables(values: Record<string, string>) {
  return Object.entries(values).map(([name, value]) => ({ name, value }));
}

export function namespace(name: string) {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
}

/** A Deployment of one pod, with an account that may do anything. */
function administrator(metadata: { name: string; namespace: string }, labels: object, podSpec: object) {
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: `lab-${metadata.name}` },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'ServiceAccount', ...metadata }],
    },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: {
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { serviceAccountName: metadata.name, ...podSpec } },
      },
    },
  ];
}

/** The CRD of an operator's own settings, without a schema. The operator installs all other CRDs. */
function settingsDefinition(kind: string, group: string, scope: string, version: object) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { 'type': 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural }, versions: [{ served: true, storage: true, schema, ...version }] },
  };
}

/** A default storage class whose volumes are these folders of the node. As on kind, a claim waits for its pod. */
export function storage(node: string, folders: string[]) {
  const onNode = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node] }] };
  return [
    {
      apiVersion: 'storage.k8s.io/v1',
      kind: 'StorageClass',
      metadata: { name: 'local', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
      provisioner: 'kubernetes.io/no-provisioner',
      volumeBindingMode: 'WaitForFirstConsumer',
    },
    ...folders.map((path, index) => ({
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: `local-${index}` },
      spec: {
        storageClassName: 'local',
        capacity: { storage: '32Gi' },
        accessModes: ['ReadWriteOnce'],
        local: { path },
        nodeAffinity: { required: { nodeSelectorTerms: [onNode] } },
      },
    })),
  ];
}

export const KUBEVIRT_OPERATOR = [
  namespace('kubevirt'),
  settingsDefinition('KubeVirt', 'kubevirt.io', 'Namespaced', { name: 'v1', subresources: { status: {} } }),
  {
    apiVersion: 'scheduling.k8s.io/v1',
    kind: 'PriorityClass',
    metadata: { name: 'kubevirt-cluster-critical' },
    value: 1_000_000_000,
  },
  ...administrator({ name: 'kubevirt-operator', namespace: 'kubevirt' }, { 'kubevirt.io': 'virt-operator' }, {
    containers: [{
      name: 'operator',
      image: image('virt-operator', KUBEVIRT_TAG),
      args: ['--port', '8443'],
      env: variables({ VIRT_OPERATOR_IMAGE: image('virt-operator', KUBEVIRT_TAG) }),
      ports: [{ name: 'webhooks', containerPort: 8444 }],
      volumeMounts: [{ name: 'certificates', mountPath: '/etc/virt-operator/certificates' }],
    }],
    volumes: [{ name: 'certificates', secret: { secretName: 'kubevirt-operator-certs', optional: true } }],
  }),
];

export const KUBEVIRT = {
  apiVersion: 'kubevirt.io/v1',
  kind: 'KubeVirt',
  metadata: { name: 'kubevirt', namespace: 'kubevirt' },
  spec: {
    infra: { replicas: 1 },
    configuration: {
      developerConfiguration: { useEmulation: true },
      commonInstancetypesDeployment: { enabled: false },
      virtTemplateDeployment: { enabled: false },
    },
  },
};

export const CDI_OPERATOR = [
  namespace('cdi'),
  settingsDefinition('CDI', 'cdi.kubevirt.io', 'Cluster', { name: 'v1beta1' }),
  ...administrator({ name: 'cdi-operator', namespace: 'cdi' }, { name: 'cdi-operator' }, {
    containers: [{
      name: 'operator',
      image: image('cdi-operator', CDI_TAG),
      env: variables({
        OPERATOR_VERSION: CDI_TAG,
        DEPLOY_CLUSTER_RESOURCES: 'true',
        PULL_POLICY: 'IfNotPresent',
        VERBOSITY: '1',
        APISERVER_IMAGE: image('cdi-apiserver', CDI_TAG),
        CONTROLLER_IMAGE: image('cdi-controller', CDI_TAG),
        IMPORTER_IMAGE: image('cdi-importer', CDI_TAG),
        UPLOAD_PROXY_IMAGE: image('cdi-uploadproxy', CDI_TAG),
        // The operator insists on names for these, but an import never starts them.
        CLONER_IMAGE: 'absent',
        OVIRT_POPULATOR_IMAGE: 'absent',
        UPLOAD_SERVER_IMAGE: 'absent',
      }),
    }],
  }),
];

export const CDI = {
  apiVersion: 'cdi.kubevirt.io/v1beta1',
  kind: 'CDI',
  metadata: { name: 'cdi' },
  spec: {
    config: {
      featureGates: ['HonorWaitForFirstConsumer'],
      // By default an import gets less than one core.
      podResourceRequirements: { limits: { cpu: '2', memory: '4Gi' }, requests: { cpu: '100m', memory: '60Mi' } },
    },
  },
};
