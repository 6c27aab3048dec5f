/* The fields that the command reads of Pods and Nodes. */

import { KubeObject } from './client';
import { OWN_MARKS_ANNOTATION } from '../../description/desired-state';
import { LABEL_DOMAIN } from '../../description/labels';

/** The marks that a Node has registered with, in the form of its own marks. The node's script `maintain` sets it. */
export const REGISTERED_MARKS = `${LABEL_DOMAIN}/registered-with`;

type Condition = { type: string; status: string; reason?: string; message?: string; observedGeneration?: number };
type Container = { volumeMounts?: { name: string; readOnly?: boolean }[] };
export type Taint = { key?: string; value?: string; effect?: string };
export type WithConditions = { conditions?: Condition[] };

export interface Pod extends KubeObject {
  kind: 'Pod';
  spec: {
    nodeName?: string;
    nodeSelector?: Record<string, string>;
    tolerations?: (Taint & { operator?: string })[];
    containers: Container[];
    initContainers?: Container[];
    volumes?: { name: string; hostPath?: { path: string; type?: string } }[];
  };
  status: WithConditions & { phase?: string };
}

export interface NodeObject extends KubeObject {
  kind: 'Node';
  spec: { unschedulable?: boolean; taints?: Taint[]; podCIDRs?: string[] };
  status: WithConditions & {
    nodeInfo: { kubeletVersion: string; bootID: string };
    addresses?: { type: string; address: string }[];
  };
}

export function conditionOf(object: { status?: WithConditions }, type: string, value = 'True'): Condition | undefined {
  return object.status?.conditions?.find(condition => condition.type === type && condition.status === value);
}

export function isReady(object: { status?: WithConditions }): boolean {
  return conditionOf(object, 'Ready') !== undefined;
}

/** Whether the Node alone tells which of its marks came from the description, as it must in a snapshot. */
export function recordsItsMarks({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[REGISTERED_MARKS] !== undefined;
}

/** False for a machine that the user has joined by hand. */
export function isFromDescription(node: KubeObject): boolean {
  return recordsItsMarks(node) || node.metadata.annotations?.[OWN_MARKS_ANNOTATION] !== undefined;
}
