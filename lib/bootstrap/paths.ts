/* Folders on a node. The scripts and units in node/ name them too, so they cannot be changed here alone. */

/** The folder of the node's scripts. */
export const SCRIPTS = '/opt/virt-cluster';
/** The folder of the node's settings and credentials, which its seed writes. */
export const CONFIG = '/etc/virt-cluster';
/** `CONFIG/pki` is copied here on controllers, where the API server's pod can read it. */
export const KUBERNETES_PKI = '/etc/kubernetes/pki';
