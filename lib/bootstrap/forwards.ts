import { publicFile } from './files';
import { VmSetup } from './vm-setup';

/** Gives the files and units that forward TCP connections from each given port of the VM to its `host:port`. */
export function forwards(targets: Record<number, string>): Pick<VmSetup, 'files' | 'units'> {
  return {
    files: Object.entries(targets).map(([port, target]) => publicFile(`forward-${port}.env`, `TARGET=${target}\n`)),
    units: Object.keys(targets).map(port => `virt-cluster-forward@${port}.socket`),
  };
}
