/* Which addon each object belongs to. A chart shares none of its objects, but an object may move between addons. */

import { AddonContent, AddonContents } from './contents';
import { deletable, formerReleases } from './releases';
import { ownsObject, Revision } from '../../kube/addon-records';
import {
  FIELD_MANAGER, LiveObject, LiveObjects, nameOf, Reference, referencesOf, RESOURCE_POLICY,
} from '../../kube/objects';
import { Release } from '../../observe/releases';
import { Edit } from '../difference';

export interface RemovedRelease {
  readonly release: Release;
  /** Its objects that no addon is to have, and that Helm would delete. */
  readonly doomed: LiveObject[];
  /** Those that the chart tells Helm to leave. */
  readonly kept: LiveObject[];
}

export class Ownership {
  /** The objects of the addons' releases, also of removed ones. */
  readonly inReleases: LiveObject[];
  private readonly byId: Map<string, AddonContent[]> = new Map();

  constructor(private readonly contents: AddonContents, private readonly live: LiveObjects) {
    this.inReleases = live.findAll(referencesOf(contents.releases.flatMap(({ objects }) => objects)));
    for (const content of contents.described) {
      for (const id of new Set(content.objects.map(({ reference }) => live.idOf(reference)))) {
        this.byId.set(id, [...this.byId.get(id) ?? [], content]);
      }
    }
  }

  /** The addons that are to have the object. */
  wanting({ metadata }: LiveObject): AddonContent[] {
    return this.byId.get(metadata.uid) ?? [];
  }

  isWanted(object: LiveObject): boolean {
    return this.wanting(object).length > 0;
  }

  /**
   * Whether an object that an addon once had is still ours, and in no release. Somebody else may have created one of
   * the same name since. An object that is only a name has no manager at all.
   */
  isLoose(object: LiveObject, isAppliedByPlatform: boolean): boolean {
    const { uid, deletionTimestamp, annotations, managedFields = [] } = object.metadata;
    // Helm forgets the objects of an install that has failed. A user may have told it to keep one.
    const isOwn = managedFields.some(({ manager }) => manager === FIELD_MANAGER)
      || (this.contents.releases.some(release => ownsObject(release, object))
        ? !annotations?.[RESOURCE_POLICY]
        : isAppliedByPlatform || managedFields.length === 0);
    return isOwn && !deletionTimestamp && !this.foreignOwner(object)
      && this.inReleases.every(({ metadata }) => metadata.uid !== uid);
  }

  /** The objects that Helm would delete if the addon's upgrade dropped them. */
  atStake({ needsHelm, release }: AddonContent): LiveObject[] {
    return needsHelm && release ? this.live.findAll(deletable(release)) : [];
  }

  removedReleases(): RemovedRelease[] {
    const { described, releases } = this.contents;
    return formerReleases(described.map(({ addon }) => addon), releases).map(release => {
      const own = this.live.findAll(referencesOf(release.objects))
        .filter(object => ownsObject(release, object) && !this.isWanted(object));
      const doomed = this.live.findAll(deletable(release)).filter(object => own.includes(object));
      return { release, doomed, kept: own.filter(object => !doomed.includes(object)) };
    });
  }

  /** The objects of an addon that something else writes too. */
  conflictsOf(content: AddonContent): Edit[] {
    const { name, prop } = content.addon;
    return content.objects.flatMap(({ reference }): Edit[] => {
      const other = this.otherWriter(content, reference);
      if (!other) return [];
      const object = nameOf(this.live.find(reference) ?? reference);
      const obstacle = `${object} would be written by both the addon ${name} and ${other}. Take it out of one of them.`;
      return [{ prop, subject: `${name}: ${object}`, actions: ['refuse'], obstacle }];
    });
  }

  /** The objects that are marked as a release's, while only other addons are to have them. */
  leaving(release: Revision): LiveObject[] {
    return this.live.all.filter(object => ownsObject(release, object) && this.isWanted(object)
      && !this.wanting(object).some(content => content.release === release));
  }

  private foreignOwner(object?: LiveObject): Revision | undefined {
    return object && this.contents.foreign.find(release => ownsObject(release, object));
  }

  private otherWriter(content: AddonContent, reference: Reference): string | undefined {
    // It does no harm if a manifest, too, makes sure that a Namespace is there.
    const isExclusive = reference.kind !== 'Namespace';
    const other = this.byId.get(this.live.idOf(reference))!
      .find(one => one !== content && (isExclusive ? one.isChart || content.isChart : one.isChart && content.isChart));
    if (other) return `the addon ${other.addon.name}`;
    const release = isExclusive || content.isChart ? this.foreignOwner(this.live.find(reference)) : undefined;
    return release && `the Helm release ${release.namespace}/${release.name}`;
  }
}
