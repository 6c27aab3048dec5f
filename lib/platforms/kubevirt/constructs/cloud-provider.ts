import { CONFIG_FOLDER, InfraComponent, TENANT_KUBECONFIG } from './infra-component';
import { CloudProviderOptions } from './props';
import { Labels, Tenant } from './tenant';
import { rule } from '../../../bootstrap/model/objects';
import { COMPONENT_LABEL } from '../../../description/labels';
import { toYaml } from '../../../util/yaml';

const IMAGE = 'quay.io/kubevirt/kubevirt-cloud-controller-manager:v0.6.0';

export const CLUSTER_NAME_LABEL = 'cluster.x-k8s.io/cluster-name';

/**
 * The labels by which the cloud controller's Services select the workers. Workers have them even without the
 * controller, because a label that is added to a VM later reaches its pod only at a restart.
 */
export function balancedLabels({ infraId }: Tenant): Labels {
  return { [CLUSTER_NAME_LABEL]: infraId, 'cluster.x-k8s.io/role': 'worker' };
}

/** Runs only the load balancer controller. The node controller would delete the Node of a VM that is merely stopped. */
export function cloudProvider(tenant: Tenant, { image = IMAGE }: CloudProviderOptions): InfraComponent {
  const config = {
    namespace: tenant.namespace,
    infraLabels: { ...tenant.labels, [COMPONENT_LABEL]: 'load-balancer' },
    loadBalancer: { enabled: true },
    instancesV2: { enabled: false, zoneAndRegionEnabled: false },
  };
  return {
    name: 'cloud-provider',
    config: { 'cloud.yaml': toYaml(config) },
    containers: [{
      name: 'cloud-controller',
      image,
      args: [
        '--cloud-provider=kubevirt',
        `--cloud-config=${CONFIG_FOLDER}/cloud.yaml`,
        `--kubeconfig=${TENANT_KUBECONFIG}`,
        `--cluster-name=${tenant.infraId}`,
        '--controllers=service-lb-controller',
        '--leader-elect=false',
        '--secure-port=0',
      ],
    }],
    infraRules: [rule('', 'services', 'get create update delete')],
    tenantRules: [
      rule('', 'services nodes', 'list watch'),
      rule('', 'services/status', 'patch'),
      rule('', 'events', 'create patch'),
    ],
  };
}
