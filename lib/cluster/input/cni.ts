import { chartOptions } from './features';
import { integer, object, oneOf, port, refine, Shape } from './readers';
import { isPlainObject } from '../../util/json';
import { CniOptions } from '../props/cluster';

const plugin = oneOf('flannel', 'cilium', 'calico', 'none');

const options = object({
  plugin,
  port,
  mtu: integer(576, 65000),
  ...chartOptions('1.20.0'),
} satisfies Shape<CniOptions>);

/** The prop is either the options or just the plugin's name. */
const optionsOrPlugin: typeof options = (value, field) =>
  isPlainObject(value) ? options(value, field) : { plugin: plugin(value, field) };

export const cni: typeof options = refine(optionsOrPlugin, (read, field) => {
  if (read.plugin === 'none' && (read.port !== undefined || read.mtu !== undefined)) {
    return field.report('port and mtu are for a pod network that the library installs; leave them out with "none"');
  }
  if (read.plugin === 'cilium' || read.plugin === 'calico' || !(read.version || read.values)) return read;
  return field.report('version and values are for "cilium" and "calico"; flannel\'s version is components.flannel');
});
