import { Reader, record, refine, text } from './readers';
import { withoutLogin } from '../../util/redact';

/** Takes the hash alone, or as a registry or `sha256sum` writes it. */
export const sha256: Reader<string> = refine(text, (value, field) =>
  /^(?:sha256:)?([0-9a-f]{64})(\s.*)?$/i.exec(value.trim())?.[1].toLowerCase()
    ?? field.refuse(value, 'give the 64 hexadecimal digits that sha256sum prints for the file'));

const source: Reader<string> = refine(text, (value, field) => /^(https?|oci):\/\/\S+$/.test(value.trim())
  ? withoutLogin(value.trim())
  : field.report('is not a URL. Name a file by its publisher\'s URL, as "virt-cluster downloads" lists it'));

export const checksums: Reader<Record<string, string>> = record(source, sha256);
