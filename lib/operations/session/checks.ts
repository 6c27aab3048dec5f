/* What the platforms' checks for `doctor` have in common. */
import { Check } from './driver';
import { ClientError, orError } from './errors';
import { run } from './process';
import { isAtLeast, versionIn } from '../../util/version';

/** Runs one check. `find` returns what it has found, and throws a `ClientError` that says what is wrong. */
export async function check(
  name: string,
  fix: string,
  find: () => Promise<string>,
  failure: Check['result'] = 'failed',
): Promise<Check> {
  const found = await orError(find());
  if (found instanceof ClientError) return { name, result: failure, detail: found.message.split('\n')[0], fix };
  return { name, result: 'ok', detail: found };
}

/** Throws a `ClientError` with this message unless the condition holds. */
export function insist(condition: unknown, otherwise: string): asserts condition {
  if (!condition) throw new ClientError(otherwise);
}

/** Returns the program's name and version. Throws if it is older than `oldest`. */
export async function toolVersion(program: string, args: string[], oldest?: string): Promise<string> {
  const version = versionIn(await run(program, args));
  const found = `${program} ${version ?? 'an unknown version'}`;
  insist(!oldest || isAtLeast(version, oldest), `${found} is older than ${oldest}`);
  return found;
}

export function checkSsh(): Promise<Check> {
  return check('OpenSSH', 'Install OpenSSH\'s client, 8.2 or later', async () => {
    // -G connects to nothing, and fails on a client that is too old for "-F none".
    await run('ssh', ['-F', 'none', '-G', 'node']);
    return 'ssh';
  });
}
