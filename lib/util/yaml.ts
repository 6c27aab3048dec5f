import { Document, Scalar, visit } from 'yaml';

/** Text whose plain or block form parsers agree on: printable ASCII that starts like a word, a path or a script. */
const UNAMBIGUOUS = /^([A-Za-z/#[]|--)[\n\x20-\x7e]*$/;

/** The `yaml` package writes these as they are, and Go's and Python's parsers refuse them or see line breaks. */
export const UNSAFE_IN_YAML = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

function toDocument(content: unknown): string {
  const document = new Document(content, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar: (_, node) => {
      if (typeof node.value === 'string' && !UNAMBIGUOUS.test(node.value)) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true })
    .replace(UNSAFE_IN_YAML, character => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** YAML documents that Go's and Python's parsers, which both follow 1.1, read back unchanged. */
export function toYaml(...documents: unknown[]): string {
  return documents.map(toDocument).join('---\n');
}
