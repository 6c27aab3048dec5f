import { ChildProcessWithoutNullStreams } from 'node:child_process';
import { RunOptions } from './process';
import { DescribedVm } from '../../description/cluster';

/** The name of a shell function, and its arguments. */
export type Call = readonly string[];

/** The exit code of a call when the connection has failed, and not the function. */
export const SSH_FAILED = 255;

export interface CallOptions extends Pick<RunOptions, 'input' | 'output' | 'timeoutSeconds'> {
  /** Logs in anew, which shows that one still can. */
  readonly isNewLogin?: boolean;
}

/** A function that runs on a node, for as long as the caller talks to it. It emits `error` and `close`. */
export type Pipes = Pick<ChildProcessWithoutNullStreams, 'stdin' | 'stdout' | 'stderr' | 'kill'> & NodeJS.EventEmitter;

/**
 * The only way from an operation to the inside of a VM: it sends a script of node/sync, and calls its functions as
 * root. The node needs no script of its own for that, so it may be of any release.
 */
export interface Nodes {
  /** Returns the output of all the calls. A failure is an `ExitError`, and one that takes too long is `pending`. */
  call(vm: DescribedVm, script: string, calls: readonly Call[], options?: CallOptions): Promise<string>;

  open(vm: DescribedVm, script: string, call: Call): Promise<Pipes>;
}
