import { ApiServiceOptions, KubeVirtPlatformProps, KubeVirtVmOptions, MultusNetwork, SshOptions } from './props';
import { interfaceAddress } from '../../../../cluster/input/addresses';
import { freePort } from '../../../../cluster/input/cluster';
import { image } from '../../../../cluster/input/image';
import { dnsLabel, name } from '../../../../cluster/input/names';
import {
  list, matching, object, oneOf, Output, port, record, refine, Shape, text, unique, requiredObject,
} from '../../../../cluster/input/readers';
import { service, serviceShape, tenantShape, vmShape } from '../input';

/** The pod network is `default` in the VM's spec, and `primary` in the guest's network configuration. */
const POD_NETWORK_NAMES = ['default', 'primary'];

const multusNetwork = requiredObject({
  name: refine(name(32), (value, field) =>
    POD_NETWORK_NAMES.includes(value) ? field.refuse(value, 'that is the pod network, so use another') : value),
  networkName: matching(
    /^([a-z0-9][a-z0-9-]*\/)?[a-z0-9][a-z0-9.-]*$/,
    'give a NetworkAttachmentDefinition, as "name" or "namespace/name"',
  ),
  address: interfaceAddress,
} satisfies Shape<MultusNetwork>, 'name', 'networkName');

/** KubeVirt names a volume of the VM's pod `<secret>-access-cred`, and that must be a DNS label. */
const sshKeysSecret = matching(
  /^[a-z0-9]([a-z0-9-]{0,49}[a-z0-9])?$/,
  'give the name of a Secret, of at most 51 characters and with no dot, or the VMs get no pod',
);

const plainVmShape = {
  ...vmShape,
  networks: unique(list(multusNetwork), network => network.name),
} satisfies Shape<KubeVirtVmOptions>;

const vmOptions = object(plainVmShape);

export const kubeVirtProps = object({
  ...tenantShape,
  ...plainVmShape,
  namespace: dnsLabel,
  apiService: object({ ...serviceShape, port: freePort, nodePort: port } satisfies Shape<ApiServiceOptions>),
  ssh: requiredObject({ via: oneOf('services', 'bastion'), service, image } satisfies Shape<SshOptions>, 'via'),
  sshKeysSecret,
  pools: record(text, vmOptions),
  nodes: record(text, vmOptions),
} satisfies Shape<KubeVirtPlatformProps>);

export type KubeVirtInput = Output<typeof kubeVirtProps>;
export type PlainVmInput = Output<typeof vmOptions>;
