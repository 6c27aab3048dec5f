import { isDeepStrictEqual } from 'node:util';
import { JsonObject } from '../../util/json';

/**
 * kubeadm ignores a field that it lacks when it sets up a node, but `kubeadm config migrate`, which sync needs, stops
 * at one. This returns the documents without the fields that its error names, or undefined if it names none.
 */
export function withoutUnknownFields(documents: readonly JsonObject[], error: string = ''): JsonObject[] | undefined {
  const remaining = structuredClone(documents) as JsonObject[];
  for (const [, kind, complaints] of error.matchAll(/Kind:"(\w+)"}: strict decoding error: (.*)/g)) {
    for (const [, path] of complaints.matchAll(/unknown field "([^"]+)"/g)) {
      const keys = path.match(/[^.[\]]+/g) ?? [];
      const last = keys.pop()!;
      const document = remaining.find(candidate => candidate.kind === kind);
      delete keys.reduce((parent, key) => parent?.[key] as JsonObject | undefined, document)?.[last];
    }
  }
  return isDeepStrictEqual(remaining, structuredClone(documents)) ? undefined : remaining;
}
