import {
  AutoscaleOptions, ClusterApiPlatformProps, ClusterApiServiceOptions, ExternalInfra, HealthCheckOptions,
  MachineOptions, MachinePoolOptions,
} from './props';
import { dnsLabel, objectName } from '../../../cluster/input/names';
import { MOST_NODES } from '../../../cluster/input/pool';
import {
  boolean, integer, object, oneOf, Output, Reader, record, refine, Shape, switchable, text, requiredObject,
} from '../../../cluster/input/readers';
import { metadataShape, tenantShape, vmShape } from '../../kubevirt/constructs/input';

const minutes = integer(1, 24 * 60);

const machineShape = {
  ...vmShape,
  healthCheck: switchable(object({
    startupMinutes: minutes,
    unhealthyMinutes: minutes,
  } satisfies Shape<HealthCheckOptions>)),
} satisfies Shape<MachineOptions>;

const autoscaleBounds = requiredObject({
  min: integer(0, MOST_NODES),
  max: integer(1, MOST_NODES),
} satisfies Shape<AutoscaleOptions>, 'min', 'max');

const poolOptions = object({
  ...machineShape,
  autoscale: refine(autoscaleBounds, (bounds, field) =>
    bounds.max < bounds.min ? field.at('max').refuse(bounds.max, `give at least min, ${bounds.min}`) : bounds),
} satisfies Shape<MachinePoolOptions>);

const serviceType: Reader<'ClusterIP' | 'LoadBalancer'> = (value, field) => value === 'NodePort'
  ? field.refuse(value, 'CAPK can neither set a node port nor use it as the endpoint, so use "LoadBalancer"')
  : oneOf('ClusterIP', 'LoadBalancer')(value, field);

export const clusterApiProps = object({
  ...tenantShape,
  ...machineShape,
  namespace: dnsLabel,
  apiService: object({ ...metadataShape, type: serviceType } satisfies Shape<ClusterApiServiceOptions>),
  externalInfra: requiredObject({
    secretName: objectName,
    namespace: dnsLabel,
  } satisfies Shape<ExternalInfra>, 'secretName', 'namespace'),
  grantImageAccess: boolean,
  pools: record(text, poolOptions),
} satisfies Shape<ClusterApiPlatformProps>);

export type ClusterApiInput = Output<typeof clusterApiProps>;
export type MachineInput = Output<typeof poolOptions>;
