import { IdentityStore, OpenRequest } from './store';
import { TestingStore } from './testing-store';

/** A source for a cluster's infra-id and keys, in place of its asset folder. */
export class Identity {
  /**
   * A fixed identity for snapshot tests. It reads and writes no file, and the infra-id is `<name>-test`.
   * Its keys are public: never deploy with it.
   */
  static forTesting(): Identity {
    return new Identity(request => new TestingStore(request));
  }

  /** @internal */
  readonly open: (request: OpenRequest) => IdentityStore;

  private constructor(open: (request: OpenRequest) => IdentityStore) {
    this.open = open;
  }
}
