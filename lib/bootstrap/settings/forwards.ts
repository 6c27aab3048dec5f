import { Entry } from '../../description/desired-state';
import { fileEntry, unitEntry } from '../model/entries';
import { publicFile } from '../model/files';

/** Gives the files and units that forward TCP connections from each given port of the VM to its `host:port`. */
export function forwards(targets: Record<number, string>): Entry[] {
  return Object.entries(targets).flatMap(([port, target]) => [
    fileEntry(publicFile(`forward-${port}.env`, `TARGET=${target}\n`)),
    unitEntry(`virt-cluster-forward@${port}.socket`),
  ]);
}
