import { ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import path from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { waits } from './activity';
import { ClientError, isIncurable, LastingError, orError } from './errors';
import { redact } from '../../util/redact';

const SHOWN_ERROR_LINES = 12;
const POLL_MS = 2000;
const LONGEST_POLL_MS = 30_000;
/** A wait that lasts longer shows its reason. */
const NORMAL_WAIT_SECONDS = 30;
const AT_ONCE = 8;
/** The default limit for a program. */
export const RUN_SECONDS = 60;

export interface RunOptions {
  /** Standard input. */
  readonly input?: string | AsyncIterable<Buffer>;
  /** The descriptor of a file that takes standard output. */
  readonly output?: number;
  readonly cwd?: string;
  /** Variables to add to this process's own. */
  readonly env?: Record<string, string>;
  readonly timeoutSeconds?: number;
}

/** A program has ended with an error. */
export class ExitError extends ClientError {
  constructor(program: string, readonly code: number | null, readonly stdout: string, readonly stderr: string) {
    super(stderr.trim().split('\n').slice(-SHOWN_ERROR_LINES).join('\n') || `${program} ended with ${code}`);
  }
}

export class TimeoutError extends ClientError {
  constructor(program: string, seconds: number) {
    super(`${program} did not end within ${seconds} s`, 'pending');
  }
}

/** A program could not be started. */
export class StartError extends LastingError {
  constructor(program: string, { code, message }: NodeJS.ErrnoException) {
    super(`${program} ${code === 'ENOENT' ? 'is not installed, or not on the PATH' : `cannot be started: ${message}`}`);
  }
}

/** KUBECONFIG with absolute paths, for a program that runs in another folder. */
export function absoluteKubeconfig(): Record<string, string> {
  const files = (process.env.KUBECONFIG ?? '').split(path.delimiter).filter(Boolean);
  return files.length > 0 ? { KUBECONFIG: files.map(file => path.resolve(file)).join(path.delimiter) } : {};
}

/** Programs' messages are parsed, so they must be in English. */
function environment(added?: Record<string, string>): NodeJS.ProcessEnv {
  return { ...process.env, ...absoluteKubeconfig(), ...added, LC_ALL: 'C' };
}

/** Starts a program that the caller talks to through pipes. */
export function start(program: string, args: string[], cwd?: string): ChildProcessWithoutNullStreams {
  return spawn(program, args, { cwd, env: environment() });
}

/** Returns the standard output of a program that must succeed. No shell is involved. */
export function run(program: string, args: string[], options: RunOptions = {}): Promise<string> {
  const { input, output, cwd, env, timeoutSeconds = RUN_SECONDS } = options;
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd, env: environment(env), stdio: ['pipe', output ?? 'pipe', 'pipe'] });
    const [stdout, stderr] = [child.stdout, child.stderr].map(stream => {
      const chunks: Buffer[] = [];
      stream?.on('data', chunk => chunks.push(chunk));
      return (): string => Buffer.concat(chunks).toString();
    });
    const timer = setTimeout(() => {
      reject(new TimeoutError(program, timeoutSeconds));
      child.kill();
      [child.stdout, child.stderr].forEach(stream => stream?.destroy());
    }, timeoutSeconds * 1000);
    // A program may end without reading its input.
    pipeline(Readable.from(input ?? ''), child.stdin!, () => {});
    child.on('error', error => reject(new StartError(program, error))).on('close', code => {
      clearTimeout(timer);
      if (code === 0) resolve(stdout());
      else reject(new ExitError(program, code, stdout(), stderr()));
    });
  });
}

/**
 * A check that takes long has found a busy node, and is itself a good part of that node's load. So the node gets a
 * rest, but none that would add more than a twentieth to the wait.
 */
function pauseMs(checkMs: number, waitedMs: number): number {
  return Math.max(POLL_MS, Math.min(3 * checkMs, waitedMs / 20, LONGEST_POLL_MS));
}

/**
 * Repeats the check until it returns a value. A `ClientError` that it throws is taken as the reason to wait, unless
 * waiting cannot cure it: wrong usage, or a program that is missing.
 */
export async function until<T>(what: string, seconds: number, check: () => Promise<T | undefined | false>): Promise<T> {
  const started = Date.now();
  const deadline = started + seconds * 1000;
  const wait = { kind: 'wait', name: what, normalSeconds: NORMAL_WAIT_SECONDS } as const;
  try {
    for (;;) {
      const asked = Date.now();
      const result = await orError(check());
      if (result instanceof ClientError) {
        if (isIncurable(result)) throw result;
      } else if (result !== undefined && result !== false) {
        return result;
      }
      const reason = result instanceof ClientError ? result.message : '';
      const now = Date.now();
      if (now >= deadline) {
        throw new ClientError(`Waited ${seconds} s in vain for ${what}${reason && `: ${reason}`}`, 'pending');
      }
      waits.emit('activity', { ...wait, reason: redact(reason) });
      await sleep(Math.min(pauseMs(now - asked, now - started), deadline - now));
    }
  } finally {
    waits.emit('activity', { ...wait, outcome: 'done' });
  }
}

/**
 * Like `Promise.all` over a map, but with only a few actions under way at a time. After a failure no further action
 * starts, and those under way end before the first error is thrown, so that none outlives the caller's lock.
 */
export async function mapFew<T, U>(
  items: readonly T[], action: (item: T) => Promise<U>, atOnce: number = AT_ONCE,
): Promise<U[]> {
  const results: U[] = [];
  const errors: unknown[] = [];
  const queue = items.entries();
  await Promise.all(Array.from({ length: atOnce }, async () => {
    for (const [index, item] of queue) {
      if (errors.length > 0) return;
      try {
        results[index] = await action(item);
      } catch (error) {
        errors.push(error);
      }
    }
  }));
  if (errors.length > 0) throw errors[0];
  return results;
}
