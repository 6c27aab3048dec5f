import { KubeVirtDeployment } from './deployment';
import { kubeVirtProps } from './input';
import { KubeVirtPlatformProps } from './props';
import { Field } from '../../../cluster/input/faults';
import { Deployment, Platform, PlatformContext, PlatformDefaults } from '../../../cluster/platform';
import { DEFAULTS } from '../infra-side';
import { refuseMisreadText } from '../input';

/** Runs a cluster's nodes as KubeVirt VMs in one namespace of an infra cluster. For use in a cdk8s chart. */
export class KubeVirtPlatform implements Platform {
  /** Ends the name of the default asset folder. */
  readonly name: string = 'kubevirt';

  /** @internal */
  readonly defaults: PlatformDefaults = DEFAULTS;

  constructor(private readonly props: KubeVirtPlatformProps = {}) {}

  /** @internal */
  configure(context: PlatformContext, props: Field): Deployment {
    const input = kubeVirtProps(this.props, props.at('platform')) ?? {};
    refuseMisreadText(input, props.at('platform'));
    return new KubeVirtDeployment(context, input, props);
  }
}
