export const SECRETS_VARIABLE = 'VIRT_CLUSTER_SECRETS';
export const PUBLIC_ONLY_VARIABLE = 'VIRT_CLUSTER_PUBLIC_ONLY';

export interface Environment {
  readonly publicOnly: boolean;
  /** The text of a secrets file, by variable. Any suffix is allowed, so that one run can serve several clusters. */
  readonly secrets: [variable: string, text: string][];
  /** The variable that marks this as a run that must not change `identity.json`. */
  readonly readOnlyBecause?: string;
}

export function readEnvironment(): Environment {
  const publicOnly = !['', '0', 'false'].includes(process.env[PUBLIC_ONLY_VARIABLE]?.toLowerCase() ?? '');
  // An empty variable counts: that is what CI gives for a secret that it does not have.
  const secrets = Object.entries(process.env)
    .filter(([variable]) => variable === SECRETS_VARIABLE || variable.startsWith(`${SECRETS_VARIABLE}_`))
    .map(([variable, text]): [string, string] => [variable, text ?? '']);
  return { publicOnly, secrets, readOnlyBecause: publicOnly ? PUBLIC_ONLY_VARIABLE : secrets[0]?.[0] };
}
