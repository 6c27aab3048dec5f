import { isInline } from '../../description/addons';
import { Field } from '../input/faults';
import { objectsOfManifest } from '../input/manifests';
import { ClusterSpec } from '../spec';

/** flannel accepts NetworkPolicies and enforces none. An addon may bring its own enforcement, so this is no error. */
export function warnOfIgnoredPolicies({ flannel, features, addons }: ClusterSpec, props: Field): void {
  if (!flannel || features.networkPolicy) return;
  for (const { name, manifest } of addons.filter(isInline)) {
    if (!manifest.includes('NetworkPolicy')) continue;
    if (!objectsOfManifest(manifest).some(({ kind }) => kind === 'NetworkPolicy')) continue;
    props.at('features').at('networkPolicy').warn('network-policy-ignored',
      `is off, and flannel ignores the NetworkPolicy in the addon ${name}. Turn it on to have the policy enforced.`);
  }
}
