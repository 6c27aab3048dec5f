/* One login to a node that carries many calls, through OpenSSH's ControlMaster. */

import { ChildProcessWithoutNullStreams } from 'node:child_process';
import fs from 'node:fs';
import { Socket } from 'node:net';
import os from 'node:os';
import path from 'node:path';
import readline from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { SSH_FAILED } from './nodes';
import { ExitError, start, StartError, TimeoutError } from './process';
import { sweepAtExit } from '../../util/scratch';

/** Each costs a process, and another if it has a proxy. Calls to further nodes log in by themselves. */
const MOST_LOGINS = 50;
const IDLE_SECONDS = 120;
const ECHO_SECONDS = 3;
const ECHO = 'virt-cluster-echo';
/** A socket's path has at most 103 bytes, of which this file and OpenSSH add 43. Windows has no ControlMaster. */
const USABLE_FOLDER = /^\/[\w/.-]{0,59}$/;

const masters = new Set<ChildProcessWithoutNullStreams>();
let folder = '';
let count = 0;

function newSocketPath(): string {
  // A master waits for its calls, also for one that the node never ends.
  if (!folder) process.on('exit', () => masters.forEach(master => master.kill()));
  if (!fs.existsSync(folder)) sweepAtExit(folder = fs.mkdtempSync(path.join(os.tmpdir(), 'virt-cluster-')));
  return path.join(folder, (count++).toString(36));
}

/**
 * The master runs `cat` on pipes of this process. So it ends however this process does, and an echo shows that the
 * node is still there: one that has lost its power sends no word of that.
 */
export class SharedLogin {
  static isPossible(): boolean {
    return USABLE_FOLDER.test(os.tmpdir()) && masters.size < MOST_LOGINS;
  }

  /** The arguments of an ssh that uses this login. It logs in by itself if sshd allows no further session. */
  readonly arguments: string[];
  private readonly master: ChildProcessWithoutNullStreams;
  private readonly lines: readline.Interface;
  /** Gives the reason if the connection has failed. */
  private readonly ended: Promise<Error | undefined>;
  private readonly idle = setTimeout(() => this.retire(), IDLE_SECONDS * 1000).unref();
  private echoing?: Promise<boolean>;
  private hasAnswered = false;
  private isRetired = false;

  /** @param args those of an ssh that logs in by itself, without a command */
  constructor(args: string[], cwd: string) {
    this.arguments = ['-S', newSocketPath(), ...args];
    const master = this.master = start('ssh', ['-M', ...this.arguments, 'cat'], cwd);
    masters.add(master);
    let errors = '';
    master.stderr.on('data', text => errors += text);
    master.stdin.on('error', () => {});
    this.lines = readline.createInterface({ input: master.stdout });
    this.ended = new Promise<Error | undefined>(resolve => master
      .on('error', error => resolve(new StartError('ssh', error)))
      .on('close', code => resolve(code === SSH_FAILED ? new ExitError('ssh', code, '', errors) : undefined)),
    ).finally(() => {
      masters.delete(master);
      this.retire();
    });
    // A program that uses the library must be able to end.
    [master, ...[master.stdin, master.stdout, master.stderr] as Socket[]].forEach(handle => handle.unref());
  }

  /**
   * Whether a call can use this login now. Once it has said no, it never can again.
   *
   * @param loginSeconds the limit for logging in, whose failure is thrown so that the caller need not try again
   */
  async isUsable(loginSeconds: number): Promise<boolean> {
    if (this.isRetired) return false;
    this.idle.refresh();
    const isLoggingIn = !this.hasAnswered;
    const timer = new AbortController();
    const seconds = isLoggingIn ? loginSeconds : ECHO_SECONDS;
    const late = sleep(seconds * 1000, new TimeoutError('ssh', seconds), timer);
    const outcome = await Promise.race([this.echo(), this.ended, late]).finally(() => timer.abort());
    if (outcome === true) return true;
    this.retire();
    if (isLoggingIn && outcome) throw outcome;
    return false;
  }

  private echo(): Promise<boolean> {
    return this.echoing ??= new Promise(resolve => {
      this.master.stdin.write(`${ECHO}\n`);
      // Any other line is from the login shell.
      this.lines.on('line', line => {
        if (!line.endsWith(ECHO)) return;
        this.lines.removeAllListeners('line');
        this.hasAnswered = true;
        this.echoing = undefined;
        resolve(true);
      });
    });
  }

  /** The calls that are under way go on, because the node may only be slow. */
  private retire(): void {
    this.isRetired = true;
    clearTimeout(this.idle);
    this.master.stdin.end();
    if (!this.hasAnswered) this.master.kill();
  }
}
