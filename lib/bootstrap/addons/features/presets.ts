/* What the presets share. A preset is an addon that the library describes, and that its publisher's files fill. */

import { ChartPreset } from '../../../cluster/spec/features';
import { HelmAddon } from '../../../description/addons';
import { CONTROL_PLANE_LABEL } from '../../../description/labels';
import { isPlainObject, JsonObject } from '../../../util/json';
import { toYaml } from '../../../util/yaml';

/** This namespace exists already, admits privileged pods, and is not left behind when a feature is turned off. */
export const PRESET_NAMESPACE = 'kube-system';

/** Lets a pod run on a controller, so that it also has a place in a cluster whose workers are tainted or missing. */
export const ON_CONTROLLERS_TOO = [{ key: CONTROL_PLANE_LABEL, operator: 'Exists', effect: 'NoSchedule' }];

export const ON_EVERY_NODE = [{ operator: 'Exists' }];

/** Merges as Helm does: objects key by key, while anything else replaces. A null stays, to delete a chart's default. */
function mergeValues(own: JsonObject, given: JsonObject): JsonObject {
  const merged = Object.entries(given).map(([key, value]) => {
    const earlier = own[key];
    return [key, isPlainObject(earlier) && isPlainObject(value) ? mergeValues(earlier, value) : value];
  });
  return { ...own, ...Object.fromEntries(merged) };
}

interface PresetChart {
  readonly prop: string;
  readonly repository: string;
  /** It also names the addon. */
  readonly chart: string;
  /** The chart's version, where it is not that of the preset. */
  readonly version?: string;
  readonly namespace?: string;
}

/** Makes the addon of a chart, with the user's values over the library's. */
export function chartAddon(source: PresetChart, preset: ChartPreset, values: JsonObject): HelmAddon {
  const { prop, repository, chart, version = preset.version, namespace = PRESET_NAMESPACE } = source;
  const helm = { repository, chart, version, values: toYaml(mergeValues(values, preset.values ?? {})) };
  return { name: chart, prop, namespace, helm };
}
