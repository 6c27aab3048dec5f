import { spawn } from 'node:child_process';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ClientError, orError } from './errors';

export interface RunOptions {
  /** Text, or the descriptor of a file. */
  readonly input?: string | number;
  /** The descriptor of a file for standard output. */
  readonly output?: number;
  readonly cwd?: string;
  /** Further variables. */
  readonly env?: Record<string, string>;
  readonly timeoutSeconds?: number;
}

/** A program that ended with an error. */
export class ExitError extends ClientError {
  constructor(program: string, readonly code: number | null, readonly stdout: string, readonly stderr: string) {
    super(stderr.trim().split('\n').slice(-12).join('\n') || `${program} ended with ${code}`);
  }
}

export function startError(program: string, error: NodeJS.ErrnoException): ClientError {
  return new ClientError(error.code === 'ENOENT' ? `${program} is not installed, or not on the PATH` : `${program} cannot be started: ${error.message}`);
}

/** For a program that runs in another folder. */
export function absoluteKubeconfig(): Record<string, string> {
  const files = (process.env.KUBECONFIG ?? '').split(path.delimiter).filter(Boolean);
  return files.length > 0 ? { KUBECONFIG: files.map(file => path.resolve(file)).join(path.delimiter) } : {};
}

/** Gives the standard output of a program that must succeed. No shell is involved. */
export function run(program: string, args: string[], { input, output, cwd, env: own, timeoutSeconds = 60 }: RunOptions = {}): Promise<string> {
  return new Promise((resolve, reject) => {
    // Messages are parsed, so they must be in English.
    const env = { ...process.env, ...absoluteKubeconfig(), ...own, LC_ALL: 'C' };
    const child = spawn(program, args, { cwd, env, stdio: [typeof input === 'number' ? input : 'pipe', output ?? 'pipe', 'pipe'] });
    const [stdout, stderr] = [child.stdout, child.stderr].map(stream => {
      const chunks: Buffer[] = [];
      stream?.on('data', chunk => chunks.push(chunk));
      return (): string => Buffer.concat(chunks).toString();
    });
    const timer = setTimeout(() => {
      reject(new ClientError(`${program} did not end within ${timeoutSeconds} s`, 'pending'));
      child.kill();
      [child.stdout, child.stderr].forEach(stream => stream?.destroy());
    }, timeoutSeconds * 1000);
    // A program may end without reading its input.
    child.stdin?.on('error', () => {}).end(input);
    child.on('error', error => reject(startError(program, error))).on('close', code => {
      clearTimeout(timer);
      if (code === 0) resolve(stdout());
      else reject(new ExitError(program, code, stdout(), stderr()));
    });
  });
}

/** Repeats the check until it gives a value. While it throws a `ClientError`, that is the reason to wait. */
export async function until<T>(what: string, seconds: number, check: () => Promise<T | undefined | false>): Promise<T> {
  const deadline = Date.now() + seconds * 1000;
  for (; ;) {
    const result = await orError(check());
    if (result instanceof ClientError) {
      if (result.kind === 'usage') throw result;
    } else if (result !== undefined && result !== false) {
      return result;
    }
    if (Date.now() >= deadline) throw new ClientError(`Waited ${seconds} s in vain for ${what}${result instanceof ClientError ? `: ${result.message}` : ''}`, 'pending');
    await sleep(Math.min(2000, deadline - Date.now()));
  }
}

const AT_ONCE = 8;

/** As `Promise.all` over a map, with a few at a time. */
export async function mapFew<T, U>(items: readonly T[], action: (item: T) => Promise<U>): Promise<U[]> {
  const results: U[] = [];
  const queue = items.entries();
  await Promise.all(Array.from({ length: AT_ONCE }, async () => {
    for (const [index, item] of queue) results[index] = await action(item);
  }));
  return results;
}
