/* Warnings that the user can acknowledge by id. cdk8s has no annotations, so they are kept as construct metadata. */

import { IConstruct } from 'constructs';

const WARNING = 'cdk-virt-cluster:warning';
const ACKNOWLEDGED = 'cdk-virt-cluster:acknowledged';

export interface Warning {
  /** Of the construct. */
  readonly path: string;
  /** The message, and how to acknowledge it. */
  readonly text: string;
}

function entriesOf<T>(scope: IConstruct, type: string): T[] {
  return scope.node.metadata.filter(entry => entry.type === type).map(entry => entry.data);
}

/** Records a warning on a cluster, unless it has the same one already. Synth prints it. */
export function warn(cluster: IConstruct, id: string, message: string): void {
  if (entriesOf<{ message: string }>(cluster, WARNING).some(known => known.message === message)) return;
  cluster.node.addMetadata(WARNING, { id, message });
}

export function acknowledge(cluster: IConstruct, id: string): void {
  cluster.node.addMetadata(ACKNOWLEDGED, id);
}

/** The cluster's warnings that the user has not acknowledged. */
export function warningsIn(cluster: IConstruct): Warning[] {
  const acknowledged = entriesOf<string>(cluster, ACKNOWLEDGED);
  return entriesOf<{ id: string; message: string }>(cluster, WARNING)
    .filter(({ id }) => !acknowledged.includes(id))
    .map(({ id, message }) => ({
      path: cluster.node.path,
      text: `${message} To silence this, call acknowledgeWarning('${id}') on the cluster.`,
    }));
}
