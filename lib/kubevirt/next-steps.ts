import path from 'node:path';
import { SECRETS_MANIFEST } from './secrets';
import { ApiExposure } from './services';
import { Tenant } from './tenant';
import { KUBECONFIG_FILE } from '../cluster/access';
import { INFRA_ID_LABEL } from '../cluster/labels';
import { typedPath } from '../cluster/paths';
import { PlatformContext } from '../cluster/platform';

const LOCAL_PORT = 16443;

export interface Output {
  readonly outdir: string;
  readonly assetFolder: string;
  readonly secretsInChart: boolean;
}

function applyLine({ infraId }: Tenant, { outdir, assetFolder, secretsInChart }: Output): string {
  const parts = [...secretsInChart ? [] : [path.join(assetFolder, SECRETS_MANIFEST)], outdir];
  const options = `--server-side -l ${INFRA_ID_LABEL}=${infraId} -R ${parts.map(part => `-f ${typedPath(part)}`).join(' ')}`;
  return `kubectl apply --dry-run=server ${options} && kubectl apply ${options}`;
}

function accessLines({ spec, controllers }: PlatformContext, tenant: Tenant, api: ApiExposure, assetFolder: string): string[] {
  const kubectl = `kubectl --kubeconfig ${typedPath(path.join(assetFolder, KUBECONFIG_FILE))}`;
  if (spec.apiEndpoint.host) return [`${kubectl} get nodes`];

  const through = (address: string): string => `${kubectl} --server "https://${address}" --tls-server-name ${spec.apiName} get nodes`;
  if (api.type === 'LoadBalancer') {
    const address = ['ip', 'hostname'].map(field => `{.status.loadBalancer.ingress[0].${field}}`).join('');
    return [through(`$(kubectl -n ${tenant.namespace} get service ${tenant.apiServiceName} -o 'jsonpath=${address}'):${api.port}`)];
  }
  // Not kubectl's port-forward, which dials the pod's loopback, where the guest is not.
  return [`virtctl -n ${tenant.namespace} port-forward vm/${controllers.nodes[0].vmName} ${LOCAL_PORT}:${api.port} &`, through(`127.0.0.1:${LOCAL_PORT}`)];
}

export function nextSteps(context: PlatformContext, tenant: Tenant, api: ApiExposure, output: Output): string[] {
  return [
    `# On an infra cluster with KubeVirt, CDI and the namespace ${tenant.namespace}:`,
    applyLine(tenant, output),
    '# Some minutes later:',
    ...accessLines(context, tenant, api, output.assetFolder),
  ];
}
