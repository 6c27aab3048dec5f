import { PropFlag } from './flags';
import { API_SERVER_FILES } from '../../description/node-paths';
import { Field } from '../input/faults';
import { NodeFile } from '../props/pools';
import { OidcOptions } from '../props/security';
import { ClusterSpec } from '../spec';

const CA_FILE = `${API_SERVER_FILES}/oidc-ca.crt`;
const DEFAULT_PREFIX = 'oidc:';

/** Whether the API server trusts `extraCaCertificates` for the issuer, beside the system's CAs. */
export function trustsExtraCas({ oidc, extraCaCertificates }: ClusterSpec): boolean {
  return oidc !== undefined && !oidc.caCertificate && extraCaCertificates !== '';
}

export function oidcFiles(spec: ClusterSpec): NodeFile[] {
  const content = trustsExtraCas(spec) ? spec.extraCaCertificates : spec.oidc?.caCertificate;
  return content ? [{ path: CA_FILE, content }] : [];
}

export function oidcFlags(options: OidcOptions, field: Field): PropFlag[] {
  const {
    issuerUrl, clientId, caCertificate, usernameClaim = 'sub', usernamePrefix = DEFAULT_PREFIX, groupsClaim = 'groups',
    groupsPrefix = DEFAULT_PREFIX, requiredClaims = {}, signingAlgorithms,
  } = options;
  const flag = (option: keyof OidcOptions, name: string, value?: string): PropFlag[] =>
    value === undefined ? [] : [{ name, value, option: option in options ? field.at(option) : undefined }];
  return [
    ...flag('issuerUrl', 'oidc-issuer-url', issuerUrl),
    ...flag('clientId', 'oidc-client-id', clientId),
    ...flag('caCertificate', 'oidc-ca-file', caCertificate && CA_FILE),
    ...flag('usernameClaim', 'oidc-username-claim', usernameClaim),
    // Given an empty prefix, the API server would use the issuer's URL.
    ...flag('usernamePrefix', 'oidc-username-prefix', usernamePrefix || '-'),
    ...flag('groupsClaim', 'oidc-groups-claim', groupsClaim),
    ...flag('groupsPrefix', 'oidc-groups-prefix', groupsPrefix),
    ...Object.entries(requiredClaims).flatMap(claim => flag('requiredClaims', 'oidc-required-claim', claim.join('='))),
    ...flag('signingAlgorithms', 'oidc-signing-algs', signingAlgorithms?.join(',')),
  ];
}
