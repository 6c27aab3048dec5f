import { Machine } from './machine';
import { shell } from '../../support/process';
import { CACHE } from '../../support/tools';

/** Gives a node that has just started the programs of XFS, which `install_xfs` has cached. Its bootstrap waits for them. */
export function addXfs(machine: Machine) {
  return shell('cd "$1/xfs"; cp -a --parents usr/lib/*/lib{inih,urcu}* usr/sbin/xfs_{growfs,info,spaceman} usr/share/xfsprogs usr/sbin/mkfs.xfs "$2"',
    CACHE, machine.path(''));
}
