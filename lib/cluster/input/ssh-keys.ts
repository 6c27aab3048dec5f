import { Field, PRIVATE_KEY } from './faults';
import { list, Reader, refine, text } from './readers';

const KEY_TYPE = /(?:sk-)?(?:ssh-(?:ed25519|rsa)|ecdsa-sha2-nistp\d+)[\w@.-]*/;
/** A line of `authorized_keys`: options if any, the key's type, the key in base64, and a comment if any. */
const KEY_LINE = new RegExp(String.raw`^(?:(.+?)\s+)?(${KEY_TYPE.source})\s+([A-Za-z0-9+/]+=*)(?:\s+(.*))?$`);

/** Notices a key that was cut short. A key is a run of length-prefixed strings, and starts with its type. */
function isWholeKey(type: string, blob: Buffer): boolean {
  if (blob.toString('latin1', 4, 4 + type.length) !== type) return false;
  // Certificates hold plain numbers too.
  if (type.includes('-cert-')) return true;
  let [offset, parts] = [0, 0];
  for (; offset + 4 <= blob.length; parts++) offset += 4 + blob.readUInt32BE(offset);
  return offset === blob.length && parts >= (type === 'ssh-ed25519' ? 2 : 3);
}

function keyLine(line: string, field: Field): string | undefined {
  const match = KEY_LINE.exec(line);
  if (!match) {
    // The line is not shown, because it could be the body of a private key.
    return field.report('is not an OpenSSH public key; give the content of a .pub file, '
      + 'which starts with "ssh-ed25519", "ssh-rsa" or "ecdsa-"');
  }
  const [, options, type, blob, comment] = match;
  if (!isWholeKey(type, Buffer.from(blob, 'base64'))) {
    return field.refuse(line, 'the key is cut short or damaged, so copy its whole line again');
  }
  return [options, type, blob, comment].filter(Boolean).join(' ');
}

const keyText: Reader<string[]> = refine(text, (value, field) => {
  if (PRIVATE_KEY.test(value)) {
    return field.report('is a private key (not shown); give the public one, from the .pub file');
  }
  const lines = value.split(/[\r\n]+/).map(line => line.trim()).filter(line => line !== '' && !line.startsWith('#'));
  if (lines.length === 0) return field.report('holds no key; give the content of a .pub file');
  return lines.flatMap(line => keyLine(line, field) ?? []);
});

/** Each entry may be a whole `authorized_keys` file. The result has one key in each entry. */
export const sshAuthorizedKeys: Reader<string[]> = refine(list(keyText), entries => [...new Set(entries.flat())]);
