/* All that one cluster may download, by the names that its nodes ask for. Each is fetched when it is first wanted. */

import { addonParcelName, fetchAddon, FetchContext } from './addon-parcels';
import { Cache, Cached } from './cache';
import { renderChart } from './charts';
import { DownloadList, lookUpDownloads } from './downloads';
import { Files } from './files';
import { imagesIn } from './images';
import {
  controllersRelease, controlPlaneImages, FOR_UPGRADE, isChosenByKubeadm, isForControllers, KUBERNETES_PURPOSE,
} from './kubernetes';
import { PARCEL, Source } from './parcels';
import { Parts, textOf } from './parts';
import { Pull } from './registry';
import { Web } from './web';
import { checksumListOf } from '../../cluster/upstream/images';
import { AddonSettings, settingsOf } from '../../description/addon-file';
import { AddonSpec, isInline } from '../../description/addons';
import { DescribedVm } from '../../description/cluster';
import { DescribedDownloads, Download, DOWNLOADS_FILE, mirrored } from '../../description/downloads';
import { checksumUrlOf, programOf } from '../../description/releases';
import { Session } from '../session/session';
import { VERIFY_IMAGE } from '../verify/objects';

type Role = DescribedVm['role'];

function sourcesOf(downloads: readonly Download[], kind: Download['kind']): string[] {
  return [...new Set(downloads.filter(one => one.kind === kind).map(({ source }) => source))];
}

/** A node imports its images without these. They are large, and cost it little time once they are there. */
function isNeededLate(source: string): boolean {
  return ['kubelet', 'kubectl'].includes(programOf(source)!);
}

function describedOf({ assets }: Session): DescribedDownloads {
  return assets.json(DOWNLOADS_FILE);
}

function settingsByAddon({ assets }: Session): Map<string, AddonSettings> {
  return new Map(assets.desiredState().addons.map(({ name, file }) => [name, settingsOf(file)]));
}

function disksOf(session: Session): readonly string[] {
  return session.driver.takesLocalImages ? sourcesOf(describedOf(session).known, 'disk') : [];
}

function programParcel({ access }: DescribedDownloads, source: string): string {
  return PARCEL.file(mirrored(access.programMirrors, source));
}

/** The images whose names need no publisher. */
function certainImages(described: DescribedDownloads): string[] {
  const ofKubernetes = controlPlaneImages(described, controllersRelease(described));
  const inline = described.addons.flatMap(addon => isInline(addon) ? imagesIn(addon.manifest) : []);
  return [...sourcesOf([...ofKubernetes, ...described.known], 'image'), ...inline];
}

/** The parcels that the description alone calls for. One name of each list is enough. */
export function certainParcels(session: Session): string[][] {
  const described = describedOf(session);
  const { nodes } = described;
  const programs = new Set(nodes.flatMap(node => node.programs));
  return [
    ...disksOf(session).map(url => [PARCEL.disk(url)]),
    ...[...programs].map(source => [programParcel(described, source)]),
    ...[...settingsByAddon(session).values()].flatMap(settings => addonParcelName(settings) ?? []).map(name => [name]),
    ...certainImages(described).map(image => nodes.map(({ architecture }) => PARCEL.image(architecture, image))),
  ];
}

export class Catalog implements Source {
  private readonly described: DescribedDownloads;
  private readonly context: FetchContext;
  private readonly offers = new Map<string, () => Promise<Parts | undefined>>();
  private readonly fetched = new Map<string, Promise<Parts | undefined>>();
  /** The name of each addon's parcel, by the addon's. */
  private readonly ofAddons = new Map<string, string>();
  private readonly certain: string[];
  /** False where the nodes have the prop `bundle` for all that, and so want only its file. */
  private readonly isWhole: boolean;
  private lookups?: Promise<DownloadList>;
  /** Nodes ask for all their programs at once. Those needed late wait for this, or they would hold up the others. */
  private lateTurn: Promise<void> = Promise.resolve();

  /** @param purpose a bundle also holds what is seldom needed */
  constructor(
    private readonly session: Session, cache: Cache, private readonly purpose: 'nodes' | 'bundle', signal?: AbortSignal,
  ) {
    const { access, bundle, nodes, addons } = this.described = describedOf(session);
    const web = new Web(access, signal);
    const files = new Files(cache, web);
    this.context = { cache, web, files, registries: access.registries, mirrors: access.addonMirrors };
    this.certain = certainImages(this.described);
    this.isWhole = !bundle || purpose === 'bundle';
    for (const url of disksOf(session)) {
      const list = checksumListOf(url);
      this.offer(PARCEL.disk(url), () => list ? files.disk(url, list) : files.current({ url }, 'disk'));
    }
    if (!this.isWhole) {
      this.offer(PARCEL.file(bundle!.url), () => files.pinned({ url: bundle!.url }, bundle!.sha256));
      return;
    }
    for (const source of nodes.flatMap(({ programs }) => programs)) this.offerProgram(source);
    for (const [name, settings] of settingsByAddon(session)) {
      const [parcel, addon] = [addonParcelName(settings), addons.find(one => one.name === name)];
      if (!parcel || !addon) continue;
      this.ofAddons.set(name, parcel);
      this.offer(parcel, () => fetchAddon(this.context, addon, settings));
    }
    for (const { role } of this.offersImages ? nodes : []) {
      this.offers.set(PARCEL.images(role), async () => [Buffer.from((await this.imagesOf(role)).join('\n'))]);
    }
  }

  get packages(): string[] {
    return sourcesOf(this.described.known, 'package');
  }

  /** With settings for registries that only containerd can read, only a node knows what an image's name means. */
  private get offersImages(): boolean {
    return this.isWhole && (this.purpose === 'bundle' || !this.described.access.hasOwnRegistrySettings);
  }

  parcel(name: string): Promise<Parts | undefined> {
    if (!this.fetched.has(name)) this.fetched.set(name, this.offers.get(name)?.() ?? this.image(name));
    return this.fetched.get(name)!;
  }

  /** What new nodes of these roles will ask for, in the order in which they need it. */
  async* namesFor(roles: readonly Role[]): AsyncIterable<string> {
    const { nodes, bundle } = this.described;
    const chosen = nodes.filter(({ role }) => roles.includes(role));
    if (!this.isWhole) return yield PARCEL.file(bundle!.url);
    if (chosen.length > 0 && this.offersImages) void this.lookUp().catch(() => {});
    const programs = (isLate: boolean): string[] => [...new Set(chosen.flatMap(node => node.programs))]
      .filter(source => isNeededLate(source) === isLate).map(source => programParcel(this.described, source));
    let beginLateTurn!: () => void;
    this.lateTurn = new Promise(resolve => beginLateTurn = resolve);
    try {
      yield* programs(false);
      yield* await this.imageParcels(chosen, KUBERNETES_PURPOSE);
    } finally {
      beginLateTurn();
    }
    yield* programs(true);
    yield* await this.imageParcels(chosen);
  }

  async everything(): Promise<{ names: string[]; gaps: string[] }> {
    const { downloads, gaps } = await this.lookUp();
    const names = new Set(this.offers.keys());
    for await (const name of this.namesFor(['controller', 'worker'])) names.add(name);
    const forUpgrade = downloads.filter(({ purpose }) => purpose === FOR_UPGRADE);
    for (const { architecture } of this.described.nodes.filter(({ role }) => role === 'controller')) {
      for (const { source } of forUpgrade) names.add(PARCEL.image(architecture, source));
    }
    return { names: [...names], gaps };
  }

  private offer(name: string, get: () => Promise<Cached | undefined>): void {
    this.offers.set(name, () => get().then(content => content && [content]));
  }

  /** The list of checksums is given out only with a file that it vouches for. */
  private offerProgram(source: string): void {
    if (this.offers.has(programParcel(this.described, source))) return;
    const { programMirrors, checksums } = this.described.access;
    const [url, listUrl] = [source, checksumUrlOf(source)].map(one => mirrored(programMirrors, one));
    let release: ReturnType<Files['release']> | undefined;
    const get = (): ReturnType<Files['release']> => release ??= Promise.resolve(isNeededLate(source) && this.lateTurn)
      .then(() => this.context.files.release(source, url, listUrl, checksums[source]));
    this.offer(PARCEL.file(url), async () => (await get()).file);
    this.offer(PARCEL.file(listUrl), async () => (await get()).list);
  }

  /** A node's own kubeadm knows its tags, also where this machine cannot find them out. */
  private async image(name: string): Promise<Parts | undefined> {
    const [, architecture, image] = /^image (\S+) (\S+)$/.exec(name) ?? [];
    if (!this.offersImages || !this.described.nodes.some(node => node.architecture === architecture)) return undefined;
    const isOurs = this.certain.includes(image) || isChosenByKubeadm(this.described, image)
      || (await this.imagesOf('controller')).includes(image);
    // Each node is its own localhost.
    if (!isOurs || /^localhost[:/]/.test(image)) return undefined;
    return new Pull(this.context, image, 'image').image(architecture);
  }

  private async imageParcels(nodes: DescribedDownloads['nodes'], onlyFor?: string): Promise<Set<string>> {
    const names = await Promise.all((this.offersImages ? nodes : []).map(async ({ role, architecture }) =>
      (await this.imagesOf(role, onlyFor)).map(image => PARCEL.image(architecture, image))));
    return new Set(names.flat());
  }

  private async imagesOf(role: Role, onlyFor?: string): Promise<string[]> {
    const downloads = (await this.lookUp()).downloads
      .filter(({ purpose }) => onlyFor ? purpose === onlyFor : purpose !== FOR_UPGRADE);
    const all = [...sourcesOf(downloads, 'image'), ...this.purpose === 'bundle' ? [VERIFY_IMAGE] : []];
    return all.filter(image => role === 'controller' || !isForControllers(this.described, image));
  }

  private lookUp(): Promise<DownloadList> {
    return this.lookups ??= lookUpDownloads(this.described, this.session.description.hasDns, {
      text: async url => textOf([await this.context.files.lasting({ url })]),
      manifest: addon => this.manifestOf(addon),
    }).then(list => {
      // A release of etcd is known only by now.
      for (const source of sourcesOf(list.downloads, 'file').filter(programOf)) this.offerProgram(source);
      return list;
    });
  }

  private async manifestOf(addon: AddonSpec): Promise<string> {
    if (isInline(addon)) return addon.manifest;
    const parcel = this.ofAddons.get(addon.name);
    const [content] = (parcel && await this.parcel(parcel) || []) as Cached[];
    return 'helm' in addon ? renderChart(addon, controllersRelease(this.described), content?.file) : textOf([content]);
  }
}
