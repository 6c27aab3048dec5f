import { parse } from 'yaml';
import { Certified, Credentials } from '../../identity/credentials';
import { readEnvironment } from '../../identity/environment';
import { IdentityError } from '../../identity/errors';
import { IdentityRecord, KUBECONFIG_FILE, RECORD_FILE, trustedCertificates } from '../../identity/format';
import { kubeconfig } from '../../identity/kubeconfig';
import { loadSecrets } from '../../identity/load';
import { hostAndPort } from '../session/addresses';
import { ClientError } from '../session/errors';
import { Session } from '../session/session';

const HOST_AND_PORT = /^([\w.-]+|\[[\da-f:]+\]):\d+$/i;

/** Whose kubeconfig it is, and which address it connects to. */
export interface KubeconfigOptions {
  /**
   * Issues a certificate for this user, who has only the rights that the cluster gives them. That needs the secrets.
   * @default - the admin
   */
  readonly user?: string;

  /**
   * The user's groups.
   * @default - none
   */
  readonly groups?: readonly string[];

  /**
   * How long the user's certificate lasts. It cannot be revoked.
   * @default 86400
   */
  readonly ttlSeconds?: number;

  /**
   * The address to connect to, as `host:port`, such as the local end of a tunnel.
   * @default - the API's address now
   */
  readonly server?: string;
}

function issueUser({ assets }: Session, record: IdentityRecord, options: KubeconfigOptions): Certified {
  const { user = '', groups = [], ttlSeconds = 24 * 3600 } = options;
  if (groups.includes('system:masters')) {
    throw new ClientError('The rights of system:masters can never be taken away. Use a group of your own', 'usage');
  }
  if ([user, ...groups].some(name => !/^[^\p{Cc}]{1,64}$/u.test(name))) {
    throw new ClientError('A user or group has from 1 to 64 printable characters', 'usage');
  }
  try {
    const secrets = loadSecrets(assets.folder, record, readEnvironment());
    return new Credentials(secrets, record).user(user, groups, ttlSeconds);
  } catch (error) {
    throw error instanceof IdentityError ? new ClientError(error.message) : error;
  }
}

function storedAdmin({ assets }: Session): Certified {
  const { user } = parse(assets.read(KUBECONFIG_FILE)).users[0];
  const decoded = (field: string): string => Buffer.from(user[field], 'base64').toString();
  return { certificate: decoded('client-certificate-data'), key: decoded('client-key-data') };
}

async function currentServer({ driver, report }: Session): Promise<string> {
  const { host, port, note } = await driver.endpoint();
  if (note) report(note);
  return hostAndPort(host, port);
}

export async function renderKubeconfig(session: Session, options: KubeconfigOptions): Promise<string> {
  const { infraId, apiName } = session.description;
  if (options.user === undefined && (options.groups?.length || options.ttlSeconds)) {
    throw new ClientError('Groups and a time to live need a user', 'usage');
  }
  if (options.server !== undefined && !HOST_AND_PORT.test(options.server)) {
    throw new ClientError(`Give the server as host:port, not "${options.server}"`, 'usage');
  }
  const record = session.assets.json<IdentityRecord>(RECORD_FILE);
  return kubeconfig({
    clusterName: infraId,
    // A user called admin must not take the place of the admin in a merge.
    userName: options.user === undefined ? 'admin' : options.user.replace(/^admin$/, 'user-admin'),
    user: options.user === undefined ? storedAdmin(session) : issueUser(session, record, options),
    server: `https://${options.server ?? await currentServer(session)}`,
    tlsServerName: apiName,
    caCertificate: trustedCertificates(record, 'kubernetes').join(''),
  });
}
