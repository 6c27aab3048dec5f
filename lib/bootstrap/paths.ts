/** Where the bootstrap's scripts are on a node. The scripts and units name these folders too. */
export const SCRIPTS = '/opt/virt-cluster';
/** What the seed brings. */
export const CONFIG = '/etc/virt-cluster';
/** `CONFIG/pki` is copied here on controllers, where the API server's pod can read it. */
export const KUBERNETES_PKI = '/etc/kubernetes/pki';
