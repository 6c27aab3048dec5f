import { ChildProcess, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

export interface RunOptions {
  input?: string | Buffer;
  cwd?: string;
  env?: Record<string, string | undefined>;
  timeoutMs?: number;
  mostErrorLength?: number;
}

/** Runs a program to its end, whatever its exit code. */
export function attempt(command: string[], { input, cwd, env, timeoutMs = 300_000 }: RunOptions = {}) {
  return new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve, reject) => {
    const child = spawn(command[0], command.slice(1), { cwd, env: { ...process.env, ...env }, timeout: timeoutMs, killSignal: 'SIGKILL' });
    const [stdout, stderr] = [child.stdout, child.stderr].map(stream => {
      const chunks: Buffer[] = [];
      stream.on('data', chunk => chunks.push(chunk));
      return () => Buffer.concat(chunks).toString();
    });
    // A program may end without reading its input.
    child.stdin.on('error', () => {}).end(input);
    child.on('error', reject).on('close', code => resolve({ code, stdout: stdout(), stderr: stderr() }));
  });
}

/** Gives the standard output of a program that must succeed. */
export async function run(command: string[], options?: RunOptions) {
  const { code, stdout, stderr } = await attempt(command, options);
  if (code !== 0) throw new Error(`${command.join(' ')} ended with ${code}:\n${stderr}${stdout}`.slice(0, options?.mostErrorLength ?? 6000));
  return stdout;
}

/** The script gets the arguments as $1, $2 and so on. */
export function shell(script: string, ...args: string[]) {
  return run(['bash', '-euc', script, 'shell', ...args]);
}

export async function stop(child: ChildProcess, signal: NodeJS.Signals = 'SIGKILL') {
  if (child.exitCode !== null || child.signalCode !== null) return;
  const ended = new Promise(resolve => child.once('exit', resolve));
  child.kill(signal);
  await ended;
}

/** Repeats the check until it neither throws nor gives something false. */
export async function eventually<T>(what: string, check: () => Promise<T> | T, seconds = 300, pauseMs = 1000) {
  const deadline = Date.now() + seconds * 1000;
  for (let last = ''; ; await sleep(pauseMs)) {
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      last = `\n${(error as Error).message}`;
    }
    if (Date.now() > deadline) throw new Error(`Waited ${seconds} s in vain for ${what}${last}`);
  }
}
