import { stringify } from 'yaml';

/** YAML documents that Go's and Python's parsers, which both follow 1.1, read back unchanged. */
export function toYaml(...documents: unknown[]): string {
  return documents.map(document => stringify(document, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 })).join('---\n');
}
