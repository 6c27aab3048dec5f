import { chartAddon, ON_CONTROLLERS_TOO } from './presets';
import { AddonSpec } from '../../../description/addons';
import { BootContext } from '../../model/wiring';

/** The chart has versions of its own. Releases 0.8.1 and 0.9.0 of metrics-server differ in nothing that it holds. */
const CHART = {
  prop: 'features.metrics',
  repository: 'https://kubernetes-sigs.github.io/metrics-server',
  chart: 'metrics-server',
  version: '3.13.1',
};

export function metricsAddons({ spec: { features: { metrics } } }: BootContext): AddonSpec[] {
  if (!metrics) return [];
  return [chartAddon(CHART, metrics, { image: { tag: `v${metrics.version}` }, tolerations: ON_CONTROLLERS_TOO })];
}
