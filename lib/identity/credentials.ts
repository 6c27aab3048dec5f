import { createPublicKey, randomUUID } from 'node:crypto';
import { CertificateAuthority, LeafRequest } from './certificates';
import { Authority, authorityOf, Seal, Secrets } from './format';
import { deriveBytes, deriveTlsKey, privateKeyPem } from './keys';
import { deriveSshKey, SshKeyPair } from './ssh';

export interface Certified {
  readonly certificate: string;
  readonly key: string;
}

/** kubeadm binds this group to cluster-admin. Unlike `system:masters`, it can be unbound again. */
export const ADMIN_GROUP = 'kubeadm:cluster-admins';

const CLOCK_SKEW_MS = 5 * 60 * 1000;

/** The name under which a controller says that it is blank. No other certificate of the CA carries it. */
export function blankServerName(node: string): string {
  return `${node}.blank.invalid`;
}

/** Every key and certificate of a cluster, derived anew from its secrets at each synth. */
export class Credentials {
  private readonly seed: Buffer;
  private readonly authorities: Partial<Record<Authority, CertificateAuthority>> = {};
  private readonly hostKeys: Map<string, SshKeyPair> = new Map();

  /** The key that the library's own tools log in with. */
  readonly sshClientKey: SshKeyPair;

  constructor(private readonly secrets: Secrets, private readonly seal: Seal) {
    this.seed = Buffer.from(secrets.seed, 'base64');
    this.sshClientKey = deriveSshKey(this.seed, 'ssh/client');
  }

  authority(name: Authority): Certified {
    return { certificate: this.seal.certificates[name], key: this.secrets.keys[name] };
  }

  serviceAccount(): { readonly key: string; readonly publicKey: string } {
    const key = this.secrets.keys.serviceAccount;
    return { key, publicKey: createPublicKey(key).export({ format: 'pem', type: 'spki' }).toString() };
  }

  encryptionKey(): Buffer {
    return deriveBytes(this.seed, 'etcd/encryption', 32);
  }

  sshHostKey(node: string): SshKeyPair {
    return this.hostKeys.get(node) ?? this.hostKeys.set(node, deriveSshKey(this.seed, `ssh/host/${node}`)).get(node)!;
  }

  admin(): Certified {
    return this.leaf('kubernetes', 'admin', { commonName: 'kubernetes-admin', organizations: [ADMIN_GROUP] });
  }

  /** Lets a node join, and get its kubelet a certificate, under this name alone. */
  node(node: string): Certified {
    return this.leaf('kubernetes', `node/${node}`, { commonName: `system:node:${node}`, organizations: ['system:nodes'] });
  }

  /** For a controller's own scripts, which must work before kubeadm has run and after its certificates have expired. */
  controllerAdmin(node: string): Certified {
    return this.leaf('kubernetes', `controller/${node}`, { commonName: `virt-cluster:${node}`, organizations: [ADMIN_GROUP] });
  }

  /** For one of the library's own components, with the rights that the cluster gives this group. */
  component(group: string, instance: string): Certified {
    return this.leaf('kubernetes', `component/${group}/${instance}`, { commonName: `virt-cluster:${instance}`, organizations: [group] });
  }

  /** With a new key at each call. */
  user(name: string, groups: readonly string[], seconds: number): Certified {
    const validity = { notBefore: new Date(Date.now() - CLOCK_SKEW_MS), notAfter: new Date(Date.now() + seconds * 1000) };
    return this.leaf('kubernetes', `user/${randomUUID()}`, { commonName: name, organizations: groups, validity });
  }

  etcdClient(node: string): Certified {
    return this.leaf('etcd', `etcd-client/${node}`, { commonName: `virt-cluster:${node}` });
  }

  blankServer(node: string): Certified {
    return this.leaf('kubernetes', `blank/${node}`, { commonName: node, serverName: blankServerName(node) });
  }

  private leaf(issuer: Authority, purpose: string, request: LeafRequest): Certified {
    const authority = this.authorities[issuer] ??= authorityOf(this.secrets, issuer, this.seal.createdAt);
    const key = deriveTlsKey(this.seed, `tls/${purpose}`);
    return { certificate: authority.issue(request, key), key: privateKeyPem(key) };
  }
}
