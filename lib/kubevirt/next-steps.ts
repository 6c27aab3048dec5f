import path from 'node:path';
import { SECRETS_MANIFEST } from './secrets';
import { ApiExposure } from './services';
import { Tenant } from './tenant';
import { KUBECONFIG_FILE } from '../cluster/access';
import { INFRA_ID_LABEL } from '../cluster/labels';
import { typedPath } from '../cluster/paths';
import { ClusterSpec } from '../cluster/spec';

export interface Output {
  readonly outdir: string;
  readonly assetFolder: string;
  readonly secretsInChart: boolean;
}

export function nextSteps(spec: ClusterSpec, tenant: Tenant, api: ApiExposure, { outdir, assetFolder, secretsInChart }: Output): string[] {
  const parts = [...secretsInChart ? [] : [path.join(assetFolder, SECRETS_MANIFEST)], outdir];
  const apply = `--server-side -l ${INFRA_ID_LABEL}=${tenant.infraId} -R ${parts.map(part => `-f ${typedPath(part)}`).join(' ')}`;
  const kubectl = `kubectl --kubeconfig ${typedPath(path.join(assetFolder, KUBECONFIG_FILE))}`;
  const through = (address: string): string => `${kubectl} --server "https://${address}" --tls-server-name ${spec.apiName} get nodes`;
  const balancer = `$(kubectl -n ${tenant.namespace} get service ${tenant.apiServiceName} -o 'jsonpath={.status.loadBalancer.ingress[0].ip}{.status.loadBalancer.ingress[0].hostname}')`;
  const reach = spec.apiEndpoint.host ? [`${kubectl} get nodes`]
    : api.type === 'LoadBalancer' ? [through(`${balancer}:${api.port}`)]
      : [`kubectl -n ${tenant.namespace} port-forward service/${tenant.apiServiceName} 16443:${api.port} &`, through('127.0.0.1:16443')];
  return [
    `# On an infra cluster with KubeVirt, CDI and the namespace ${tenant.namespace}:`,
    `kubectl apply --dry-run=server ${apply} && kubectl apply ${apply}`,
    '# Some minutes later:',
    ...reach,
  ];
}
