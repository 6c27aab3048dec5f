import { Credentials } from './credentials';
import { RECORD_FILE, RecordedValue } from './format';
import { Asset } from './recipes';
import { IdentityError, IdentityStore, SealedSecrets } from './store';
import { AssetFile } from '../util/atomic-files';
import { digest } from '../util/digest';

function isCount(value: unknown): boolean {
  return Number.isInteger(value) && Number(value) > 0;
}

/** What one synth knows about its cluster's identity, and what it adds to it. */
export class ClusterIdentity {
  readonly infraId: string;
  /** The absolute path of the asset folder. Undefined where nothing is written. */
  readonly folder?: string;
  private readonly slots: Map<string, number>;
  private readonly defaults: Map<string, RecordedValue>;
  private readonly placements: Map<string, string>;
  private readonly guarded: Set<string>;
  private readonly takenSlots: Set<number>;
  private lowestFreeSlot: number = 0;
  private founder?: string;
  private derived?: { readonly from: SealedSecrets; readonly credentials: Credentials };

  constructor(private readonly store: IdentityStore) {
    this.infraId = store.infraId;
    this.folder = store.folder;
    this.founder = store.ledger?.founder;
    this.slots = new Map(Object.entries(store.ledger?.slots ?? {}));
    this.defaults = new Map(Object.entries(store.ledger?.defaults ?? {}));
    this.placements = new Map(Object.entries(store.ledger?.placements ?? {}));
    this.guarded = new Set(store.ledger?.guarded);
    this.takenSlots = new Set(this.slots.values());
  }

  get hasSecrets(): boolean {
    return this.store.hasSecrets;
  }

  get credentials(): Credentials {
    const sealed = this.store.secrets();
    if (this.derived?.from !== sealed) this.derived = { from: sealed, credentials: new Credentials(sealed.secrets, sealed.seal) };
    return this.derived.credentials;
  }

  /** Tells this identity from another of the same infra-id. It is settled once the identity is saved. */
  get fingerprint(): string {
    return digest(this.store.seal().certificates.kubernetes).toString('hex', 0, 8);
  }

  /** The default as it was when this cluster first relied on it. */
  recorded<T extends RecordedValue>(key: string, today: T, isSound: (value: unknown) => boolean = isCount): T {
    if (!this.defaults.has(key)) this.defaults.set(key, today);
    const value = this.defaults.get(key);
    if (value === today || isSound(value)) return value as T;
    throw new IdentityError(`The default "${key}" in ${RECORD_FILE} of ${this.folder} is damaged. Restore the file from version control.`);
  }

  /** A default that only a first synth records. An existing identity without the record gets `earlier`. */
  recordedIfNew<T extends RecordedValue>(key: string, today: T, earlier: T): T {
    if (this.store.ledger && !this.defaults.has(key)) return earlier;
    return this.recorded(key, today, value => value === earlier);
  }

  /** The founder stays the founder for as long as it is a controller. */
  founderAmong(controllers: string[]): string {
    if (!this.founder || !controllers.includes(this.founder)) this.founder = controllers[0];
    return this.founder;
  }

  /** A removed node keeps its slot: it may come back, and its VM may still be running. */
  slotOf(node: string): number {
    let slot = this.slots.get(node);
    if (slot === undefined) {
      while (this.takenSlots.has(this.lowestFreeSlot)) this.lowestFreeSlot++;
      slot = this.lowestFreeSlot;
      this.slots.set(node, slot);
      this.takenSlots.add(slot);
    }
    return slot;
  }

  /** Whether all these nodes have, or would get, a slot below `room`. */
  slotsFit(nodes: string[], room: number): boolean {
    const free = room - [...this.takenSlots].filter(slot => slot < room).length;
    return nodes.every(node => (this.slots.get(node) ?? -1) < room) && nodes.filter(node => !this.slots.has(node)).length <= free;
  }

  placementOf(node: string): string | undefined {
    return this.placements.get(node);
  }

  place(node: string, host: string): void {
    this.placements.set(node, host);
  }

  /** Remembers these for good, and gives the earlier ones that are not among them. */
  missingFrom(guarded: Set<string>): string[] {
    guarded.forEach(id => this.guarded.add(id));
    return [...this.guarded].filter(id => !guarded.has(id)).sort();
  }

  save(render: (credentials: Credentials) => Asset[], plain: AssetFile[]): void {
    this.store.save({
      founder: this.founder,
      slots: Object.fromEntries(this.slots),
      defaults: Object.fromEntries(this.defaults),
      placements: Object.fromEntries(this.placements),
      guarded: [...this.guarded],
    }, () => render(this.credentials), plain);
  }
}
