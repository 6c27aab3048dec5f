/* Reads what a libvirt host has, and which cluster has marked it. It changes nothing. */

import path from 'node:path';
import { Document } from '@xmldom/xmldom';
import { unlessGone, Virsh } from './virsh';
import { elementsIn, textIn } from './xml';
import { mapFew } from '../../../operations/session/process';

/** A domain or a network. */
export interface Marked {
  readonly name: string;
  /** The infra-id in its metadata. Undefined if no cluster has made it. */
  readonly infraId?: string;
}

export interface Domain extends Marked {
  readonly isRunning: boolean;
  /** The folders that hold its disks. */
  readonly diskFolders: string[];
}

export interface Pool {
  readonly name: string;
  readonly folder: string;
  readonly isActive: boolean;
  /** Empty if the pool is inactive, although its folder may be full. */
  readonly volumes: string[];
}

export interface Inventory {
  readonly domains: Domain[];
  readonly networks: Marked[];
  readonly pools: Pool[];
}

function infraIdIn(xml: Document): string | undefined {
  const infraId = elementsIn(xml, 'virt-cluster:cluster')[0]?.getAttribute('infra-id');
  return infraId && /^[a-z0-9-]+$/.test(infraId) ? infraId : undefined;
}

/** Leaves out what another program deletes in the meantime. */
async function readEach<T extends object>(names: string[], read: (name: string) => Promise<T>): Promise<T[]> {
  return (await mapFew(names, name => unlessGone(read(name)))).flatMap(found => found ?? []);
}

async function domainsOn(virsh: Virsh, prefix: string): Promise<Domain[]> {
  const [names, states] = await Promise.all([virsh.names('list'), virsh.states()]);
  return readEach(names.filter(name => name.startsWith(prefix)), async name => {
    const xml = await virsh.xml('dumpxml', '--domain', name);
    const files = elementsIn(xml, 'source').flatMap(source => source.getAttribute('file') ?? []);
    const diskFolders = files.map(file => path.posix.dirname(file));
    return { name, infraId: infraIdIn(xml), isRunning: states.get(name) === 'running', diskFolders };
  });
}

async function networksOn(virsh: Virsh, prefix: string): Promise<Marked[]> {
  const names = (await virsh.names('net-list')).filter(name => name.startsWith(prefix));
  return readEach(names, async name =>
    ({ name, infraId: infraIdIn(await virsh.xml('net-dumpxml', '--network', name)) }));
}

async function poolsOn(virsh: Virsh): Promise<Pool[]> {
  return readEach(await virsh.names('pool-list'), async name => {
    const [xml, isActive] =
      await Promise.all([virsh.xml('pool-dumpxml', '--pool', name), virsh.isActive('pool', name)]);
    const folder = textIn(xml, 'target', 'path').replace(/\/$/, '');
    return { name, folder, isActive, volumes: isActive ? await virsh.volumes(name) : [] };
  });
}

/** @param prefix limits the domains and the networks to those whose names start with it */
export async function inventoryOf(virsh: Virsh, prefix: string = ''): Promise<Inventory> {
  const [domains, networks, pools] =
    await Promise.all([domainsOn(virsh, prefix), networksOn(virsh, prefix), poolsOn(virsh)]);
  return { domains, networks, pools };
}

/** Whether the pool is laid out like one that a cluster creates, whose name and folder are its infra-id. */
export function looksLikeOwnPool({ name, folder }: Pool): boolean {
  return path.posix.basename(folder) === name;
}
