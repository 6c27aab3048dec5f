/* Makes text safe to show: a message of another program, a log, or a value that the user gave. */

const NAME_OF_SECRET = /(?:passw(?:or)?d|secret(?:-?access-?key)?|token|key-data)/.source;
/** How Kubernetes' programs start to quote the value of a field or a flag that they refuse. */
const BEFORE_REFUSED_VALUE = /(?:Invalid|Unsupported|Duplicate) value: |invalid argument /.source;
const IN_QUOTES = /(?:[^"\\\n]|\\.)*/.source;

/** The parameters of a URL that are known to hold no token. */
const HARMLESS_PARAMETER = /^(alt|arch|download|format|inline|raw|ref|timeout|version)(=[\w./-]*)?$/;

type Secret = [pattern: RegExp, replacement: string];

const LOGINS: Secret[] = [
  // A password that was not encoded can hold any character, so it runs to the last "@".
  [new RegExp(String.raw`("[\w+]+://)[^\s/"]*:${IN_QUOTES}@(?!sha256:)`, 'g'), '$1***@'],
  [/(\/\/)(?:[^\s/"]*:(?!\d+\b).*|[^\s/]*:\S*|[^\s/]*)@(?!sha256:)/g, '$1***@'],
  // The same in quotes, where the scheme was left out or mistyped.
  [new RegExp(String.raw`"[^\s"]+:(?!//\*\*\*@)${IN_QUOTES}(?<!\*\*\*)@(?!sha256:)`, 'g'), '"***@'],
];

const SECRETS: Secret[] = [
  [/-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(-----END [A-Z ]*PRIVATE KEY-----|$)/g, '[private key]'],
  [new RegExp(String.raw`(${BEFORE_REFUSED_VALUE})(?:"${IN_QUOTES}"|\S*[{[].*[}\]])`, 'g'), '$1***'],
  // A JSON web token, and a bootstrap token of kubeadm.
  [/\beyJ[\w-]+\.[\w-]+\.[\w-]+/g, '[token]'],
  [/\b[a-z0-9]{6}\.[a-z0-9]{16}\b/g, '[token]'],
  [/\b(Basic|Bearer) (?!realm|auth)[\w+/.~-]{8,}=*/g, '$1 ***'],
  // A value in quotes may hold spaces. In a log, the quotes are often escaped themselves.
  [new RegExp(String.raw`((?:${NAME_OF_SECRET}"?|\bauth(?:orization)?")\s*[:=]\s*")${IN_QUOTES}`, 'gi'), '$1***'],
  [new RegExp(String.raw`(${NAME_OF_SECRET}\\"\s*:\s*\\")(?:[^"\\\n]|\\\\(?:\\.|.))*`, 'gi'), '$1***'],
  [new RegExp(String.raw`(${NAME_OF_SECRET}\\?"?\s*[:=]\s*\\?"?)[^\s"\\]+`, 'gi'), '$1***'],
  // A long run of base64 may be a key.
  [/[A-Za-z0-9+/]{120,}=*/g, '[data]'],
];

function without(secrets: Secret[], text: string): string {
  return secrets.reduce((result, [pattern, replacement]) => result.replace(pattern, replacement), text);
}

/** Takes out the logins of URLs, and their queries, in which a token can have any name. */
export function redactUrls(text: string): string {
  return without(LOGINS, text).replace(/(\/\/[^\s"?#]*[?#])([^\s"]*[^\s":,;.\\])/g, (all, start, query: string) =>
    query.split('&').every(parameter => HARMLESS_PARAMETER.test(parameter)) ? all : `${start}***`);
}

/** Takes out what looks like a key, a token or a password. It rather hides too much. */
export function redact(text: string): string {
  return without(SECRETS, redactUrls(text));
}

/** The URL that names the same file for anyone. It keeps its query, so it is not yet fit to show. */
export function withoutLogin(url: string): string {
  return url.replace(/^([a-z0-9+]+:\/\/)[^/]*@/i, '$1');
}

/** Takes out control characters, which could steer the terminal. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}+/gu, ' ');
}
