/** Manifests that synth must refuse or accept. The contract tests have a real API server judge the same ones. */

const CONFIG = 'apiVersion: v1\nkind: ConfigMap\n';
const NAMED = `${CONFIG}metadata: { name: a }\n`;
const SECRET = 'apiVersion: v1\nkind: Secret\nmetadata: { name: a }\n';
const CONTAINER = 'name: a, image: a';

const meta = (fields: string) => `${CONFIG}metadata: { ${fields} }`;
const named = (apiVersion: string, kind: string, name = 'a', rest = '') => `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: { name: '${name}' }\n${rest}`;
const job = (metadata: string, policy = 'restartPolicy: Never,') =>
  `apiVersion: batch/v1\nkind: Job\nmetadata: { ${metadata} }\nspec: { template: { spec: { ${policy} containers: [{ ${CONTAINER} }] } } }`;
const deployment = ({ container = '', pod = '', spec = '', labels = 'app: a' }) => named('apps/v1',
  'Deployment', 'a', `spec: { ${spec} selector: { matchLabels: { app: a } },
  template: { metadata: { labels: { ${labels} } }, spec: { ${pod} containers: [{ ${CONTAINER}, ${container} }] } } }`);

/** Each with a part of its message. */
export const NEVER_APPLIED: [manifest: string, message: string][] = [
  [job('generateName: a-'), 'object 1 (Job): it has only metadata.generateName'],
  ['apiVersion: v1\nkind: List\nitems: [{ apiVersion: v1, kind: ConfigMap, metadata: { generateName: a- } }]', 'only metadata.generateName'],
  ['apiVersion: v1\nkind: List\nitems: []', 'holds no Kubernetes object'],
  [CONFIG, 'it has no name'],
  [meta('name: 123'), 'metadata.name is not a string'],
  [`${CONFIG}metadata:\n  name: {{ .Release.Name }}`, 'render the template'],
  [meta('name: My_Settings'), 'lower-case letters'],
  [named('v1', 'Namespace', 'a.b'), 'at most 63'],
  [named('rbac.authorization.k8s.io/v1', 'ClusterRole', 'a/b'), 'may not hold "/"'],
  [meta('name: a, namespace: My_Shop'), 'metadata.namespace may have'],
  [meta('name: a, label: { a: b }'), 'did you mean "labels"?'],
  [meta('name: a, uid: 6f1d1f0e-0000-4000-8000-000000000000'), 'was exported from'],
  [meta('name: a, managedFields: [{ manager: kubectl, operation: Update }]'), 'was exported from'],
  [meta('name: a, labels: { version: 1.0 }'), 'metadata.labels.version is not a string'],
  [meta('name: a, labels: { a: two words }'), 'at most 63'],
  [meta('name: a, labels: { a/b/c: d }'), 'has the key "a/b/c"'],
  [meta('name: a, annotations: { scrape: yes }'), 'metadata.annotations.scrape is not a string'],
  [meta(`name: a, annotations: { a: ${'a'.repeat(300_000)} }`), 'over 256 KiB'],
  [named('extensions/v1beta1', 'Ingress'), 'give apiVersion "networking.k8s.io/v1"'],
  [named('batch/v1beta1', 'CronJob'), 'give apiVersion "batch/v1"'],
  [named('apiextensions.k8s.io/v1beta1', 'CustomResourceDefinition'), 'give apiVersion "apiextensions.k8s.io/v1"'],
  [named('v1', 'Deployment'), 'give apiVersion "apps/v1"'],
  [named('v1', 'Configmap'), 'kind "ConfigMap"'],
  [named('v1', 'Certificate'), 'not a kind that can be applied in v1'],
  [named('apps/v1/x', 'Deployment'), 'malformed apiVersion'],
  [named('policy/v1beta1', 'PodSecurityPolicy'), 'Pod Security admission'],
  [named('kustomize.config.k8s.io/v1beta1', 'Kustomization'), 'kubectl kustomize'],
  [named('kubelet.config.k8s.io/v1beta1', 'KubeletConfiguration'), 'settings go into patches'],
  [named('authentication.k8s.io/v1', 'TokenReview'), 'not an object that a cluster stores'],
  [`${NAMED}data: { a: &a [${'x, '.repeat(999)}x], b: [${'*a, '.repeat(499)}*a] }`, 'which kubectl and Helm refuse'],
  [`${NAMED}spec: { a: b }`, 'spec is not a known field'],
  [`${NAMED}data: { port: 80 }`, 'data.port is not a string'],
  [`${NAMED}data: { a/b: c }`, 'has the key "a/b"'],
  [`${NAMED}data: { a: ${'a'.repeat(1_100_000)} }`, 'a ConfigMap holds at most'],
  [`${SECRET}data: { password: hunter2 }`, 'data.password is not base64; put plain text into stringData'],
  [job('name: a', ''), 'restartPolicy must be "Never" or "OnFailure"'],
  [deployment({ pod: 'restartPolicy: Never,' }), 'restartPolicy must be "Always"'],
  [deployment({ labels: 'app: b' }), 'selector does not match'],
  [deployment({ labels: 'name: a' }), 'selector does not match'],
  [deployment({ spec: 'replicas: "2",' }), 'spec.replicas is not a whole number'],
  [deployment({ container: 'env: [{ name: A, value: on }]' }), 'containers[0].env[0].value is not a string'],
  [deployment({ container: 'env: { A: b }' }), 'containers[0].env is not a list'],
  [deployment({ container: 'args: [sleep, 60]' }), 'args[1] is not a string'],
  [named('v1', 'Service', 'a', 'spec: { ports: [{ port: "80" }] }'), 'port is not a whole number'],
  [named('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'a', 'spec: { group: example.test, names: { plural: things } }'),
    'must be "things.example.test"'],
];

/** These look like some of the above. */
export const APPLIED: string[] = [
  job('name: a, generateName: a-'),
  meta('name: a, namespace: "", creationTimestamp: null, labels: null, uid: ""'),
  meta('name: a, labels: { day: 2026-01-01, a: "yes", empty: "" }, annotations: { Example.com/Time: 12:30 }'),
  `${NAMED}data: { <<: { a: b }, c: d }`,
  `${SECRET}data: { a: "aHVudGVy\\nMg==\\n" }`,
  'apiVersion: v1\nkind: ConfigMapList\nitems: [{ metadata: { name: a } }]',
  named('rbac.authorization.k8s.io/v1', 'ClusterRole', 'system:My_Role'),
  'apiVersion: v1\nkind: Namespace\nmetadata: { name: a, namespace: Ignored_Here }',
  named('autoscaling/v1', 'HorizontalPodAutoscaler', 'a', 'spec: { maxReplicas: 2, scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: a } }'),
  deployment({ container: 'env: [{ name: A, value: null }], resources: { limits: { cpu: 1 } }' }),
];
