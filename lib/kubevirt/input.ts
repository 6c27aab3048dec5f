import { ApiServiceOptions, KubeVirtPlatformProps } from './props';
import { cidr } from '../cluster/cidr';
import { annotations, dnsLabel, domain, labelValue, objectName, qualifiedName } from '../cluster/input/names';
import { boolean, list, object, oneOf, Output, Reader, record, refine, Shape } from '../cluster/input/readers';
import { LABEL_DOMAIN } from '../cluster/labels';
import { port } from '../cluster/ports';

const labelKey: Reader<string> = refine(qualifiedName, (key, field) => key.startsWith(`${LABEL_DOMAIN}/`)
  ? field.refuse(key, 'the library sets the labels with this prefix, so use another')
  : key);

export const kubeVirtProps = object({
  namespace: dnsLabel,
  apiService: object({
    type: oneOf('ClusterIP', 'NodePort', 'LoadBalancer'),
    nodePort: port,
    labels: record(labelKey, labelValue),
    annotations,
  } satisfies Shape<ApiServiceOptions>),
  infraCidrs: list(cidr(1, 32)),
  infraClusterDomain: domain,
  storageClassName: objectName,
  secretsInChart: boolean,
} satisfies Shape<KubeVirtPlatformProps>);

export type KubeVirtInput = Output<typeof kubeVirtProps>;
