/* Which values of an object, a chart or a program's settings may be printed. Any other could be a secret. */

const NUMBER = /^-?\d+(\.\d+)?([a-zA-Z]{1,2}|%)?$/;
/** A number is harmless where its field's name starts or ends with one of these words. */
const STARTS_AMOUNT = /^(max|min|concurrent|default-not|default-unreachable)-/;
const ENDS_AMOUNT = new RegExp(`(^|-)(${[
  'replicas count parallelism completions workers limit threshold percent qps burst weight priority level verbosity v',
  'port mtu cpus? cores memory storage size bytes seconds timeout interval period ttl',
  'max(age|size|backup) size-ipv[46]',
].join('|').replaceAll(' ', '|')})$`);
const IMAGE = /^\w[\w.-]*(:\d+)?(\/[\w.-]+)*(:[\w.-]+)?(@sha256:[\da-f]{64})?$/;

/** Each has the end of a field's path, in lower case with dashes between its words, and the form of its value. */
const HARMLESS: [field: RegExp, value: RegExp][] = [
  [/^/, /^(true|false|null|\{\}|(\d{1,4}(ms|s|m|h|Ki|Mi|Gi|Ti|%))+)$/],
  [/(^|-)(image(-(repository|registry|tag))?|pinned-images-sandbox)$/, IMAGE],
  [/(^|-)(cpu-cores|memory-guest)$/, NUMBER],
  [/(^|-)(version|tag)$/, /^v?\d+\.\d[\w.+-]*$/],
  [/(^|-)(policy|mode|driver|type|protocol|effect|level|format|class-name|snapshotter)$/, /^[a-z]+([,-][a-z]+)*$/i],
  [/(^|-)(feature-gates|admission-plugins|runtime-config|cipher-suites|controllers)$/, /^[\w=,/.*-]+$/],
  [/(^|-)(subnet|cidrs?|address(es)?|range|ips?|cluster-dns)$/, /^(?=.*[.:-])[\da-f.:/,-]+$/],
  [/(^|-)(dns-domain|cluster-domain|control-plane-endpoint|cert-sans)$/, /^[\w.:,*-]+$/],
  [/(^|-)(file|dir|mount-path|host-path-path)$/, /^\/[\w./-]*$/],
];

/** Selectors read labels, so they are no place for a secret. */
const LABEL = /^spec\.selector\.|(^|\.)(metadata\.labels|matchLabels|nodeSelector)\./;
/** Below these, users choose the keys, so a name says nothing of its value. */
const FREE_FORM = /^(data|stringData|binaryData)\.|(^|\.)(annotations|env|extraEnvs|headers?)[.[]/;

/** `spec.ports[web].containerPort` becomes `spec-ports-web-container-port`. */
function wordsOf(path: string): string {
  return path.replace(/([a-z\d])([A-Z])/g, '$1-$2').toLowerCase().match(/[a-z\d]+/g)?.join('-') ?? '';
}

export function isHarmless(path: string, value: unknown): boolean {
  if (FREE_FORM.test(path)) return false;
  if (Array.isArray(value)) return value.every(entry => isHarmless(path, entry));
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  const name = wordsOf(path.split('.').at(-1)!);
  if (NUMBER.test(text) && (STARTS_AMOUNT.test(name) || ENDS_AMOUNT.test(name))) return true;
  return LABEL.test(path) || HARMLESS.some(([field, form]) => field.test(wordsOf(path)) && form.test(text));
}
