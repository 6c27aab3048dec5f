/* Temporary files that may hold secrets. None outlasts this process, even if that is killed. */

import { ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/** Its standard input ends when this process does. */
const SWEEPER = `process.stdin.resume()
  .on('close', () => require('fs').rmSync(process.argv[1], { recursive: true, force: true, maxRetries: 5 }))`;

function temporaryPath(): string {
  return path.join(os.tmpdir(), `virt-cluster-${randomUUID()}`);
}

/** Returns the descriptor of an empty file that has no name, so that it is gone once it is closed. */
export function openNameless(): number {
  const file = temporaryPath();
  const descriptor = fs.openSync(file, 'ax+', 0o600);
  fs.rmSync(file);
  return descriptor;
}

/** Deletes this absolute path once this process has ended, unless the process that it returns is killed first. */
export function sweepAtExit(target: string): ChildProcess {
  // In a session of its own, the signals of a terminal do not reach it.
  const sweeper = spawn(process.execPath, ['-e', SWEEPER, target], {
    detached: true, stdio: ['pipe', 'ignore', 'ignore'], windowsHide: true,
  });
  sweeper.unref();
  return sweeper;
}

/** Deletes what `use` leaves at this absolute path. */
export async function withScratchPath<T>(target: string, use: () => Promise<T>): Promise<T> {
  const sweeper = sweepAtExit(target);
  try {
    return await use();
  } finally {
    fs.rmSync(target, { recursive: true, force: true });
    sweeper.kill();
  }
}

/** A private folder, for the files that another program takes only by name. */
export function withScratchFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = temporaryPath();
  return withScratchPath(folder, () => {
    fs.mkdirSync(folder, { mode: 0o700 });
    return use(folder);
  });
}
