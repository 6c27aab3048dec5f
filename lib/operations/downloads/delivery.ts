/* Serves the nodes from the cache or from a bundle, for as long as one command runs. */

import { setTimeout as sleep } from 'node:timers/promises';
import { Bundle } from './bundle';
import { Cache, cacheFolder, WrongContent } from './cache';
import { Catalog } from './catalog';
import { Courier } from './courier';
import { megabytes, PARCEL, Source, subjectOf } from './parcels';
import { Parts, Slice } from './parts';
import { OtherArchitecture } from './registry';
import { DescribedVm } from '../../description/cluster';
import { DescribedDownloads, DOWNLOADS_FILE } from '../../description/downloads';
import { errorCode } from '../../util/atomic-files';
import { printable, redact } from '../../util/redact';
import { ClientError, lastLine, orError } from '../session/errors';
import { mapFew } from '../session/process';
import { Session } from '../session/session';
import { Supply } from '../session/supply';

/** Each costs a process or three. Further nodes start on their own downloads, and are served as others finish. */
const MOST_COURIERS = 50;
const POLL_MS = 1000;
/** How long a node gets to show that it is near. One that boots is not held up by that, and an operation is. */
const PROBE_MS = { booting: 10_000, running: 1000 };
const IMAGES_SECONDS = 3600;
/** So few that what a node needs first also comes first. */
const FETCHED_AT_ONCE = 3;

type Vms = readonly DescribedVm[];

class Delivery implements Supply {
  private readonly ending = new AbortController();
  private readonly cache?: Cache;
  private readonly all = new Set<Courier>();
  /** A controller's stays until the command ends, because it downloads for the addons too. */
  private readonly kept = new Map<string, Courier>();
  /** The VMs to serve once they run, and those being served. By name. */
  private readonly awaited = new Set<string>();
  private readonly followed = new Map<string, { courier?: Courier }>();
  private readonly listed = new Set<string>();
  private readonly told = new Set<string>();
  private catalog?: Catalog;
  private disks: Promise<unknown> = Promise.resolve();
  private isWatching = false;
  private distance?: 'near' | 'far';

  constructor(private readonly session: Session, private readonly bundle?: Bundle) {
    const folder = bundle ? undefined : cacheFolder();
    this.cache = folder === undefined ? undefined : new Cache(folder, this.ending.signal, session.track);
  }

  private get source(): Source | undefined {
    this.catalog ??= this.cache && new Catalog(this.session, this.cache, 'nodes', this.ending.signal);
    return this.bundle ?? this.catalog;
  }

  expect(vms: Vms): void {
    // The connection to an earlier VM of that name would take a while to be found dead.
    for (const { name } of vms) this.followed.get(name)?.courier?.close();
    this.watch(vms);
    if (this.cache) this.inBackground(this.prefetch(vms));
  }

  watch(vms: Vms): void {
    if (!this.cache && !this.bundle) return;
    for (const { name, role } of vms) if (role !== 'bastion') this.awaited.add(name);
    if (!this.isWatching && this.awaited.size > 0) this.inBackground(this.watchVms());
  }

  async during<T>(vms: Vms, action: () => Promise<T>): Promise<T> {
    const couriers = await Promise.all(vms.map(async vm => {
      if (this.distance === 'far' || (!this.cache && !this.bundle)) return undefined;
      return await this.kept.get(vm.name)?.isAlive() ? undefined : this.connect(vm, PROBE_MS.running);
    }));
    try {
      return await action();
    } finally {
      couriers.forEach((courier, index) => vms[index].role === 'controller' || courier?.close());
    }
  }

  imageSteps(vms: Vms): ReturnType<Supply['imageSteps']> {
    const hasOwnBundle = this.session.assets.json<DescribedDownloads>(DOWNLOADS_FILE).bundle !== undefined;
    const hasSource = this.cache || this.bundle || hasOwnBundle;
    const run = (): Promise<unknown> =>
      mapFew(vms, vm => this.during([vm], async () => (this.distance !== 'far' || hasOwnBundle) && this.stock(vm)));
    return hasSource && vms.length > 0 ? [{ title: 'Giving the nodes the images that they lack', run }] : [];
  }

  async disk(url: string): Promise<string | undefined> {
    const name = PARCEL.disk(url);
    if (this.bundle) return this.bundle.extracted(name);
    if (!this.source) return undefined;
    this.tell(`Getting ${subjectOf(name)}`);
    const fetching = this.source.parcel(name);
    this.disks = Promise.allSettled([this.disks, fetching]);
    const parts = await fetching.catch(error => {
      if (error instanceof WrongContent) throw error;
      this.tell(`The cache cannot take it, so the platform downloads it: ${lastLine(error.message)}`);
    });
    return (parts?.[0] as Slice | undefined)?.file;
  }

  end(): void {
    const sent = [...this.all].reduce((sum, { sentBytes }) => sum + sentBytes, 0);
    const downloaded = this.cache ? `the cache, which had to download ${megabytes(this.cache.downloadedBytes)}` : '';
    if (sent > 1e6) this.tell(`The nodes got ${megabytes(sent)} from ${downloaded || 'the bundle'}`);
    this.ending.abort();
    this.all.forEach(courier => courier.close());
  }

  private tell(line: string, topic: string = line): void {
    if (!this.told.has(topic) && !this.ending.signal.aborted) this.session.report(printable(redact(line)));
    this.told.add(topic);
  }

  private inBackground(work: Promise<unknown>): void {
    work.catch(error => this.tell(`The nodes download for themselves: ${lastLine(error.message)}`));
  }

  private async parcel(name: string): Promise<Parts | undefined> {
    try {
      return await this.source!.parcel(name);
    } catch (error) {
      const reason = lastLine((error as Error).message);
      // A server that is out of reach is so for all of its files.
      const topic = errorCode(error) ?? reason.replace(/(\/\/[^/]+)\S*| after \d+ m\w+/g, '$1');
      if (error instanceof OtherArchitecture) return undefined;
      this.tell(`Nodes download ${subjectOf(name)} themselves: ${reason}`, topic);
      return undefined;
    }
  }

  /** The VMs' own image goes first, because they can boot while the rest comes. */
  private async prefetch(vms: Vms): Promise<void> {
    const names = (this.source as Catalog).namesFor(vms.map(({ role }) => role));
    await Promise.all(Array.from({ length: FETCHED_AT_ONCE }, async () => {
      for await (const name of names) {
        await this.disks;
        if (this.distance === 'far' || this.ending.signal.aborted) return;
        await this.parcel(name);
      }
    }));
  }

  /** Under a manager the described VMs are only models, so every machine is served that comes to run. */
  private async watchVms(): Promise<void> {
    const { driver } = this.session;
    const seen = new Set<string>();
    this.isWatching = true;
    for (; this.awaited.size > 0 && !this.ending.signal.aborted; await sleep(POLL_MS, undefined, this.ending)) {
      const live = await orError(driver.vms());
      for (const vm of live instanceof ClientError ? [] : live) {
        if (vm.state !== 'running' || this.followed.has(vm.name) || this.followed.size >= MOST_COURIERS) continue;
        if (driver.manager ? seen.has(vm.name) : !this.awaited.delete(vm.name)) continue;
        seen.add(vm.name);
        this.inBackground(this.follow(vm).finally(() => this.followed.delete(vm.name)));
      }
    }
    this.isWatching = false;
  }

  /** Serves a VM until it has joined, also through restarts. */
  private async follow(vm: DescribedVm): Promise<void> {
    const place: { courier?: Courier } = {};
    this.followed.set(vm.name, place);
    for (; this.distance !== 'far'; await sleep(POLL_MS / 2, undefined, this.ending)) {
      place.courier = await this.connect(vm, PROBE_MS.booting);
      if (!await place.courier?.hears('joined')) continue;
      // One that was reached late has not asked, and has no other way to the bundle's images.
      if (this.bundle && !this.listed.has(vm.name)) await this.stock(vm);
      if (vm.role !== 'controller') place.courier!.close();
      return;
    }
  }

  private stock(vm: DescribedVm): Promise<unknown> {
    const options = { timeoutSeconds: IMAGES_SECONDS };
    return orError(this.session.remote.call(vm, 'load.sh', [['take_listed_images']], options));
  }

  /** Undefined if the node cannot be reached, or is better off by itself. */
  private async connect(vm: DescribedVm, probeMs: number): Promise<Courier | undefined> {
    const pipes = await orError(this.session.remote.open(vm, 'courier.sh', ['carry']));
    if (pipes instanceof ClientError) return undefined;
    const courier = new Courier(pipes, name => {
      if (name === PARCEL.images(vm.role)) this.listed.add(vm.name);
      return this.parcel(name);
    });
    this.all.add(courier);
    const isConnected = !this.ending.signal.aborted && await courier.hears('connected');
    if (isConnected && await this.isWorthIt(courier, probeMs) && await courier.open(this.bundle !== undefined)) {
      if (vm.role === 'controller') this.kept.set(vm.name, courier);
      return courier;
    }
    courier.close();
    this.all.delete(courier);
    return undefined;
  }

  /** A copy for each node over a slow way would take longer than the nodes' own downloads. */
  private async isWorthIt(courier: Courier, probeMs: number): Promise<boolean> {
    // An emulated guest is slow on any link.
    if (this.bundle || (!this.distance && this.session.description.isSlow)) this.distance = 'near';
    const isNear = await courier.isNear(probeMs, () => this.distance === 'near');
    if (isNear !== undefined) this.distance = isNear ? 'near' : 'far';
    if (isNear === false) this.tell('The way from here to the nodes is slow, so they download for themselves');
    return isNear === true;
  }
}

/** Runs an operation whose nodes get their downloads from this machine. */
export async function delivering<T>(session: Session, operation: (session: Session) => Promise<T>): Promise<T> {
  const { bundle: file } = session.options;
  const bundle = file === undefined ? undefined : await Bundle.open(session, file);
  const delivery = new Delivery(session, bundle);
  try {
    return await operation(session.withSupply(delivery));
  } finally {
    delivery.end();
  }
}
