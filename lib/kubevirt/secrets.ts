import { Tenant } from './tenant';
import { CloudInitSeed } from '../bootstrap/cloud-init';
import { NodeSpec } from '../cluster/pools';
import { base64 } from '../identity/kubeconfig';

export const SECRETS_MANIFEST = 'secrets.k8s.yaml';
const LARGEST_SECRET_BYTES = 1024 * 1024;

export function seedName(node: NodeSpec): string {
  return `${node.vmName}-seed`;
}

/** `data`, because a GitOps tool never finds `stringData` as it applied it. */
export function seedData(node: NodeSpec, { userData, networkConfig }: CloudInitSeed): Record<string, string> {
  const bytes = Buffer.byteLength(userData + networkConfig);
  if (bytes > LARGEST_SECRET_BYTES) {
    throw new Error(`The seed of ${node.name} has ${bytes} bytes, and a Secret holds ${LARGEST_SECRET_BYTES}. Take something out of its files or the addons.`);
  }
  return { userdata: base64(userData), networkdata: base64(networkConfig) };
}

export function seedSecret(tenant: Tenant, node: NodeSpec, data: unknown): { apiVersion: string; kind: string; [field: string]: unknown } {
  return { apiVersion: 'v1', kind: 'Secret', metadata: tenant.metadata(seedName(node), tenant.nodeLabels(node)), type: 'Opaque', data };
}
