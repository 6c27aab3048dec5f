import { Field, PRIVATE_KEY } from './faults';
import { list, Reader, refine, savedText } from './readers';

const KEY_TYPE = /(?:sk-)?(?:ssh-(?:ed25519|rsa)|ecdsa-sha2-nistp\d+)[\w@.-]*/;
/** A line of `authorized_keys`: options if any, the key's type, the key in base64, and a comment if any. */
const KEY_LINE = new RegExp(String.raw`^(?:(.+?)\s+)??(${KEY_TYPE.source})\s+([A-Za-z0-9+/]+=*)(?:\s+(.*))?$`);
const KEY_START = new RegExp(String.raw`${KEY_TYPE.source}\s+AAAA`);
/** One option of those that sshd knows. It skips a line with any other. */
const OPTION = new RegExp([
  '(no-)?((agent|port|x11)-forwarding|pty|user-rc|(touch|verify)-required)|restrict|cert-authority',
  String.raw`(command|environment|expiry-time|from|permitlisten|permitopen|principals|tunnel)="(\\.|[^"\\])*"`,
].join('|'));
const OPTIONS = new RegExp(`^((${OPTION.source})(,|$))+$`, 'i');
/** The format of RFC 4716, in which PuTTYgen saves a public key. */
const SSH2_BLOCK = /-+ BEGIN SSH2 PUBLIC KEY -+\n([^]*?)-+ END SSH2 PUBLIC KEY -+/g;

const PUB_FILE = 'give the content of a .pub file, which starts with "ssh-ed25519", "ssh-rsa" or "ecdsa-"';

/** Notices a key that was cut short. A key is a run of length-prefixed strings, and starts with its type. */
function isWholeKey(type: string, encoded: string): boolean {
  const blob = Buffer.from(encoded, 'base64');
  if (blob.toString('latin1', 4, 4 + type.length) !== type) return false;
  // Certificates hold plain numbers too.
  if (type.includes('-cert-')) return true;
  let [offset, parts] = [0, 0];
  for (; offset + 4 <= blob.length; parts++) offset += 4 + blob.readUInt32BE(offset);
  return offset === blob.length && parts >= (type === 'ssh-ed25519' ? 2 : 3);
}

function lineOfSsh2Block(body: string): string {
  const lines = body.replaceAll('\\\n', '').split('\n').map(line => line.trim());
  const encoded = lines.filter(line => !line.includes(':')).join('');
  const [type] = KEY_TYPE.exec(Buffer.from(encoded, 'base64').toString('latin1')) ?? [''];
  return `${type} ${encoded} ${lines.map(line => /^Comment: *"?(.*?)"?$/i.exec(line)?.[1] ?? '').join('')}`;
}

function keyLine(line: string, field: Field): string | undefined {
  const match = KEY_LINE.exec(line);
  if (/^ssh-dss /.test(line)) return field.report('is a DSA key, which OpenSSH no longer accepts; make a new key');
  // The line is not shown, because it could be the body of a private key.
  if (!match) return field.report(`is not an OpenSSH public key; ${PUB_FILE}`);
  const [, options, type, blob, comment] = match;
  if (!isWholeKey(type, blob)) {
    return field.refuse(line, 'the key is cut short or damaged, so copy its whole line again');
  }
  if (options && !OPTIONS.test(options)) {
    return field.refuse(options, 'sshd skips a key that has this in front of it, so start with the key\'s type');
  }
  if (KEY_START.test(comment ?? '')) return field.report('has two keys on one line; put a line break between them');
  // sshd refuses base64 that has lost its closing "=".
  return [options, type, Buffer.from(blob, 'base64').toString('base64'), comment].filter(Boolean).join(' ');
}

const keyText: Reader<string[]> = refine(savedText, (value, field) => {
  if (PRIVATE_KEY.test(value)) {
    return field.report('is a private key (not shown); give the public one, from the .pub file');
  }
  if (/-----BEGIN (RSA )?PUBLIC KEY/.test(value)) {
    return field.report('is in PEM form; convert it with "ssh-keygen -i -m PKCS8 -f FILE"');
  }
  const lines = value.replace(SSH2_BLOCK, (_, body) => lineOfSsh2Block(body)).split('\n')
    .map(line => line.trim())
    .filter(line => line !== '' && !line.startsWith('#'));
  if (lines.length === 0) return field.report('holds no key; give the content of a .pub file');
  return lines.flatMap(line => keyLine(line, field) ?? []);
});

/** Each entry may be a whole `authorized_keys` file. The result has one key in each entry. */
export const sshAuthorizedKeys: Reader<string[]> = refine(list(keyText), entries => [...new Set(entries.flat())]);
