/* The files that `hardening`, `auditLog` and `oidc` put on a node. */

import { apiServerFiles } from '../../cluster/hardening';
import { NodeFile } from '../../cluster/props/pools';
import { ClusterSpec } from '../../cluster/spec';
import { NodeSpec } from '../../cluster/spec/pools';
import { UNITS } from '../../description/node-paths';
import { scriptFiles } from '../model/scripts';

function withPrivateKubeletUnit(files: NodeFile[]): NodeFile[] {
  return files.filter(({ path }) => path.startsWith(`${UNITS}/kubelet.service`))
    .map(file => ({ ...file, mode: '0600' }));
}

/** They go after the node's scripts, some of whose files they replace. */
export function hardeningFiles(spec: ClusterSpec, node: NodeSpec): NodeFile[] {
  const hardened = scriptFiles('hardened');
  return [
    ...spec.hardening ? [...hardened, ...withPrivateKubeletUnit([...scriptFiles('machine'), ...hardened])] : [],
    ...node.role === 'controller' ? apiServerFiles(spec) : [],
  ];
}
