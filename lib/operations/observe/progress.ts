/* Turns what is observed into activities. */

import { AddonStatus } from './addon-health';
import { ClusterStatus, NodeStatus } from './status';
import { Activity, Track } from '../session/activity';

/** A VM boots before it answers, and a node finds the API only once the first controller has set that up. */
const NORMAL_SECONDS: Record<string, number> = { booting: 120, discover: 240 };
const USUAL_SECONDS = 60;

export function detailOf({ waitingFor, lastError, warning }: NodeStatus): string {
  const parts = [
    waitingFor && `waiting for ${waitingFor}`,
    lastError && `last error: ${lastError}`,
    warning && `warning: ${warning}`,
  ];
  return parts.filter(Boolean).join('; ');
}

export function nodeActivity(node: NodeStatus): Activity {
  const { name, vm, phase, isReady, lastError, warning } = node;
  const common = { kind: 'node', name, reason: detailOf(node) } as const;
  if (isReady) return { ...common, state: 'Ready', outcome: 'done' };
  if (vm !== 'running' && vm !== 'unknown') return { ...common, state: `VM ${vm}` };
  const normalSeconds = lastError || warning ? 0 : NORMAL_SECONDS[phase || 'booting'] ?? USUAL_SECONDS;
  const state = phase === 'done' ? 'not Ready' : phase ? `phase ${phase}` : 'booting';
  return { ...common, state, normalSeconds };
}

export function addonActivity({ name, state, reason }: Omit<AddonStatus, 'source'>): Activity {
  const common = { kind: 'addon', name, state, reason } as const;
  if (state === 'waiting') return { ...common, normalSeconds: USUAL_SECONDS };
  return { ...common, outcome: state === 'failed' ? 'failed' : 'done' };
}

export function trackStatus(track: Track, { nodes, addons = [], waitingFor, isReady }: ClusterStatus): void {
  [...nodes.map(nodeActivity), ...addons.map(addonActivity)].forEach(activity => track(activity));
  // The nodes and the addons give their own reasons.
  const rest = nodes.every(node => node.isReady) ? waitingFor.filter(fault => !fault.startsWith('the addon ')) : [];
  const outcome = isReady || rest.length === 0 ? 'done' : undefined;
  track({ kind: 'cluster', name: 'the cluster', reason: rest.join(', '), outcome, normalSeconds: USUAL_SECONDS });
}
