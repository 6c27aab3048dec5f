/* Reads YAML and JSON that people wrote. No message quotes the text, which may hold a secret. */

import {
  Document, ErrorCode, isAlias, isMap, isNode, isPair, isScalar, isSeq, LineCounter, Node, Pair, parseAllDocuments,
  ScalarTag, YAMLMap,
} from 'yaml';
import { Parts, sizeOf, TOO_DEEP } from './limits';

/** Go's parser follows YAML 1.2 in most things that matter here, but it takes these words for booleans too. */
const GO_BOOLEANS: ScalarTag = {
  tag: 'tag:yaml.org,2002:bool',
  default: true,
  test: /^([yYnN]|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF)$/,
  resolve: word => /^(y|on)/i.test(word),
};

/** Go's parser refuses a document at 100 times its written size. It counts keys too, which can double that size. */
const MOST_GROWTH = 200;

const QUOTE = 'if that is meant as text, put it in quotes';
const MISPLACED_MARK = `an anchor (&), an alias (*) or a tag (!) is misplaced or malformed; ${QUOTE}`;
const NO_KEY = 'a line is not of the form "key: value"; check its colon and its indentation, and the line before it';
const COMPLEX_KEY = 'a key is an object or a list; if "{{" is there, render the template that it comes from';

/** Text that is copied from a web page has these where it seems to have spaces. */
const FALSE_SPACE = /[\u00a0\u2000-\u200b\u202f\u3000]/;
const NO_SPACE = 'the line has a no-break space or the like, which YAML does not take for a space; type it again';

const CAUSES: Record<ErrorCode, string> = {
  ALIAS_PROPS: MISPLACED_MARK,
  BAD_ALIAS: MISPLACED_MARK,
  BAD_COLLECTION_TYPE: MISPLACED_MARK,
  BAD_DIRECTIVE: 'a line starts with "%", and is no directive of YAML',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts no escape; double it, or use single quotes',
  BAD_INDENT: 'the indentation does not fit the lines before it, or a bracket there is not closed',
  BAD_PROP_ORDER: MISPLACED_MARK,
  BAD_SCALAR_START: `a value starts with a character that YAML reserves, such as "@" or "%"; ${QUOTE}`,
  BLOCK_AS_IMPLICIT_KEY: 'a value has ": " in it and needs quotes, or the next line is indented too far',
  BLOCK_IN_FLOW: 'a value inside brackets has ": " or "- " in it and needs quotes, or a comma is missing',
  DUPLICATE_KEY: 'a key stands twice',
  IMPOSSIBLE: 'the text cannot be followed from there',
  KEY_OVER_1024_CHARS: 'a key has over 1024 characters',
  MISSING_CHAR: 'a closing quote or bracket, a comma, a colon, a dash or a space is missing there or before',
  MULTILINE_IMPLICIT_KEY: NO_KEY,
  MULTIPLE_ANCHORS: MISPLACED_MARK,
  MULTIPLE_DOCS: 'a second document starts',
  MULTIPLE_TAGS: MISPLACED_MARK,
  NON_STRING_KEY: COMPLEX_KEY,
  RESOURCE_EXHAUSTION: `it ${TOO_DEEP}`,
  TAB_AS_INDENT: 'a line is indented with a tab; use spaces',
  TAG_RESOLVE_FAILED: MISPLACED_MARK,
  UNEXPECTED_TOKEN: 'something follows where the value has ended; check the quotes, the brackets and the indentation',
};

/** Its message ends a sentence about the text. */
export class YamlFault extends Error {}

function faultAt(lines: LineCounter, offset: number, cause: string): YamlFault {
  const { line, col } = lines.linePos(offset);
  return new YamlFault(`is not valid YAML at line ${line}, column ${col}: ${cause}`);
}

function checkKeys({ items }: YAMLMap, lines: LineCounter, offsets: number[]): void {
  const seen = new Map<string, number>();
  items.forEach(({ key }, index) => {
    if (!isScalar(key)) throw faultAt(lines, offsets[index], COMPLEX_KEY);
    // Kubernetes turns YAML into JSON, where 1 and "1" are one key.
    const name = String(key.value);
    if (key.type === 'PLAIN' && FALSE_SPACE.test(name.charAt(0))) throw faultAt(lines, offsets[index], NO_SPACE);
    if (seen.has(name)) {
      const [first, second] = [seen.get(name)!, offsets[index]].map(offset => lines.linePos(offset).line);
      const subject = /^(apiVersion|kind|metadata)$/.test(name) ? `the key "${name}"` : 'a key';
      throw new YamlFault(`has ${subject} twice, at line ${first} and at line ${second}; remove one`
        + `${subject === 'a key' ? '' : ', or put a line "---" between two objects'}`);
    }
    seen.set(name, offsets[index]);
  });
}

/**
 * Checks the keys, and puts each alias's anchor in its place. The parser would do both in quadratic time.
 * Returns how many values are written in the document.
 */
function link(document: Document, lines: LineCounter): number {
  const anchors = new Map<string, Node>();
  const offsetOf = (node: unknown): number => (isNode(node) && node.range?.[0]) || 0;
  let values = 0;
  const linked = (node: unknown): unknown => {
    if (isAlias(node)) {
      if (anchors.has(node.source)) return anchors.get(node.source);
      throw faultAt(lines, offsetOf(node), `an alias (*) has no anchor (&) before it in its document; ${QUOTE}`);
    }
    if (isNode(node) && node.anchor) anchors.set(node.anchor, node);
    if (isPair(node)) [node.key, node.value] = [linked(node.key), linked(node.value)];
    if (isSeq(node)) node.items = node.items.map(linked);
    if (isMap(node)) {
      const offsets = node.items.map(({ key }) => offsetOf(key));
      node.items.forEach(linked);
      checkKeys(node, lines, offsets);
    }
    if (isSeq(node) || isMap(node)) values += node.items.length;
    return node;
  };
  linked(document.contents);
  return values + 1;
}

function partsOfNode(node: unknown): Parts {
  const plain = (part: unknown): unknown => isScalar(part) ? part.value : part;
  const entry = ({ key, value }: Pair): [string, unknown] => [isScalar(key) ? String(key.value) : '', plain(value)];
  if (isMap(node)) return node.items.map(entry);
  if (isPair(node)) return [[0, node.key], entry(node)];
  return (isSeq(node) ? node.items : Array.isArray(node) ? node : []).map(plain).entries();
}

function contentsOf(text: string, isLenient: boolean): unknown[] {
  const lines = new LineCounter();
  const documents = parseAllDocuments(text, {
    uniqueKeys: false,
    merge: true,
    customTags: [GO_BOOLEANS],
    logLevel: 'error',
    prettyErrors: false,
    lineCounter: lines,
  });
  const errors = documents.flatMap(document => document.errors);
  if (errors.some(({ code }) => code === 'RESOURCE_EXHAUSTION')) throw new YamlFault(TOO_DEEP);
  if (errors.length > 0 && !isLenient) {
    const { code, pos: [offset] } = errors[0];
    const line = text.split('\n')[lines.linePos(offset).line - 1];
    throw faultAt(lines, offset, FALSE_SPACE.test(line) ? NO_SPACE : CAUSES[code]);
  }

  const written = documents.reduce((sum, document) => sum + link(document, lines), 1);
  const { values, excess } = sizeOf(documents.map(document => document.contents), partsOfNode);
  if (excess) throw new YamlFault(excess.fault);
  if (values > written * MOST_GROWTH) {
    throw new YamlFault(`grows over ${MOST_GROWTH} times by its aliases, which kubectl and Helm refuse; repeat less`);
  }
  try {
    return documents.map(document => document.toJS()).filter(content => content !== null);
  } catch {
    throw new YamlFault('is not valid YAML: a merge key (<<) has something else than an object or a list of objects');
  }
}

/**
 * The documents that are not empty, as kubectl and Helm read them.
 *
 * @param isLenient for a publisher's text, whose syntax only kubectl may judge, because it accepts more than we do
 */
export function readYaml(text: string, isLenient: boolean = false): unknown[] | YamlFault {
  try {
    return contentsOf(text, isLenient);
  } catch (error) {
    // The parser calls itself for each level.
    if (error instanceof RangeError) return new YamlFault(TOO_DEEP);
    if (error instanceof YamlFault) return error;
    throw error;
  }
}
