import { ClusterApiDeployment } from './deployment';
import { clusterApiProps } from './input';
import { ClusterApiPlatformProps } from './props';
import { Field } from '../../../cluster/input/faults';
import { Deployment, Platform, PlatformContext, PlatformDefaults } from '../../../cluster/platform';
import { DEFAULTS } from '../infra-side';
import { refuseMisreadText } from '../input';

/** Hands a cluster to Cluster API and its KubeVirt provider (CAPK), which create and replace the VMs. For use in a cdk8s chart. */
export class ClusterApiPlatform implements Platform {
  /** Ends the name of the default asset folder. */
  readonly name: string = 'cluster-api';

  /** @internal */
  readonly defaults: PlatformDefaults = DEFAULTS;

  constructor(private readonly props: ClusterApiPlatformProps = {}) {}

  /** @internal */
  configure(context: PlatformContext, props: Field): Deployment {
    const input = clusterApiProps(this.props, props.at('platform')) ?? {};
    refuseMisreadText(input, props.at('platform'));
    return new ClusterApiDeployment(context, input, props);
  }
}
