import { IConstruct } from 'constructs';

/** What the clusters of one app have claimed, so that the next one can be checked against it. */
export class Neighbours<Claim> {
  private readonly byApp: WeakMap<IConstruct, (Claim & { readonly path: string })[]> = new WeakMap();

  of(cluster: IConstruct): readonly (Claim & { readonly path: string })[] {
    return this.byApp.get(cluster.node.root) ?? [];
  }

  add(cluster: IConstruct, claim: Claim): void {
    this.byApp.set(cluster.node.root, [...this.of(cluster), { ...claim, path: cluster.node.path }]);
  }
}
