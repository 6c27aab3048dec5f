import { Check } from './driver';
import { ClientError, orError } from './errors';
import { run } from './process';

/** `find` gives what it found, and throws for what is wrong. */
export async function check(name: string, fix: string, find: () => Promise<string>, failure: Check['result'] = 'failed'): Promise<Check> {
  const found = await orError(find());
  return found instanceof ClientError ? { name, result: failure, detail: found.message.split('\n')[0], fix } : { name, result: 'ok', detail: found };
}

export function insist(condition: unknown, otherwise: string): asserts condition {
  if (!condition) throw new ClientError(otherwise);
}

export async function toolVersion(program: string, args: string[], least?: [major: number, minor: number]): Promise<string> {
  const [version = 'an unknown version', major, minor] = /(\d+)\.(\d+)(\.\d+)?/.exec(await run(program, args)) ?? [];
  if (least) insist((Number(major) - least[0] || Number(minor) - least[1]) >= 0, `${program} ${version} is older than ${least.join('.')}`);
  return `${program} ${version}`;
}

export function checkSsh(): Promise<Check> {
  // -G connects to nothing, and fails on a client that is too old for "-F none".
  return check('OpenSSH', 'Install OpenSSH\'s client, 8.2 or later', () => run('ssh', ['-F', 'none', '-G', 'node']).then(() => 'ssh'));
}
