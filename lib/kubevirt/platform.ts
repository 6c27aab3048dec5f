import { KubeVirtDeployment } from './deployment';
import { kubeVirtProps } from './input';
import { KubeVirtPlatformProps } from './props';
import { Field } from '../cluster/input/faults';
import { Deployment, Platform, PlatformContext, PlatformDefaults } from '../cluster/platform';

/** Runs a cluster's nodes as KubeVirt VMs in one namespace of an infra cluster. For use in a cdk8s chart. */
export class KubeVirtPlatform implements Platform {
  /** Ends the name of the default asset folder. */
  readonly name: string = 'kubevirt';

  /** @internal */
  readonly defaults: PlatformDefaults = { podCidr: '10.216.0.0/14', serviceCidr: '10.220.0.0/16', overlayPort: 9879 };

  constructor(private readonly props: KubeVirtPlatformProps = {}) {}

  /** @internal */
  configure(context: PlatformContext, props: Field): Deployment {
    return new KubeVirtDeployment(context, kubeVirtProps(this.props, props.at('platform')) ?? {}, props);
  }
}
