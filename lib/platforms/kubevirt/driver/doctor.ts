/* The checks of `virt-cluster doctor` for both platforms on KubeVirt. */

import { readCharts } from './chart';
import { requireApis, requireRights, warnIfForbidden } from './checks/access';
import { tryExternalInfra } from './checks/external-infra';
import { requireFreeRanges, requireMtuOnCilium } from './checks/network';
import { storageChecks } from './checks/storage';
import { checkCdi, kubeVirtVersionChecks } from './checks/versions';
import { Kubectl } from '../../../operations/kube/client';
import { check, checkSsh, insist, toolVersion } from '../../../operations/session/checks';
import { Check, DriverContext } from '../../../operations/session/driver';
import { ClientError } from '../../../operations/session/errors';
import { KubeVirtDescription } from '../description';
import { KubeVirtNeeds } from '../needs';

const CLUSTER_API_VERSIONS = [
  'cluster.x-k8s.io/v1beta2',
  'controlplane.cluster.x-k8s.io/v1beta2',
  'infrastructure.cluster.x-k8s.io/v1alpha1',
];

function checkKubectl(): Promise<Check> {
  const args = ['version', '--client', '--output=json'];
  return check('kubectl', 'Install kubectl, 1.27 or later', () => toolVersion('kubectl', args, '1.27'));
}

function checkConnection(infra: Kubectl): Promise<Check> {
  return check('infra cluster', 'Make it kubectl\'s current context, or give --context', async () => {
    const { gitVersion } = JSON.parse(await infra.run(['get', '--raw=/version']));
    return `Kubernetes ${gitVersion}`;
  });
}

/** Doctor also runs where only the asset folder is at hand, and then knows of no chart. */
function isNamespaceInChart(context: DriverContext, platform: KubeVirtDescription): boolean {
  try {
    return readCharts(context, platform).infra
      .some(({ kind, metadata }) => kind === 'Namespace' && metadata.name === platform.namespace);
  } catch (error) {
    if (error instanceof ClientError) return false;
    throw error;
  }
}

function checkNamespace(infra: Kubectl, context: DriverContext, platform: KubeVirtDescription): Promise<Check> {
  const { namespace } = infra;
  const fix = `Add the Namespace to the chart, or run "kubectl create namespace ${namespace}"`;
  return warnIfForbidden(check('namespace', fix, async () => {
    if (await infra.get('namespace', namespace)) return namespace;
    insist(isNamespaceInChart(context, platform), `there is no namespace ${namespace}`);
    return `${namespace}, which the chart creates`;
  }));
}

/** Checks that the infra cluster serves the rest of what the chart holds, and that the user may apply all of it. */
function chartChecks(infra: Kubectl, { resources }: KubeVirtDescription): Promise<Check>[] {
  const infraApis = Object.keys(resources).filter(api => !api.includes('x-k8s.io'));
  const otherApis = infraApis.filter(api => !api.includes('kubevirt.io'));
  const kinds = infraApis.flatMap(api => resources[api]);
  return [
    check('other APIs', 'Install what serves them, or turn off the prop that needs them',
      () => requireApis(infra, otherApis)),
    check('permissions', 'Ask the infra cluster\'s admin for them',
      () => requireRights(infra, ['create', 'patch'], kinds)),
  ];
}

async function refuseFixedUserOnOpenShift(infra: Kubectl): Promise<string> {
  const isOpenShift = (await infra.apiVersions()).includes('security.openshift.io/v1');
  insist(!isOpenShift, 'OpenShift admits only pods with one of their namespace\'s user ids');
  return 'a fixed id';
}

/** The checks that only some settings call for. */
function settingChecks(infra: Kubectl, { mtu, fixedUsers, imageNamespaces }: KubeVirtNeeds): Promise<Check>[] {
  const mtuFix = 'Set platform.mtu to the MTU of a pod\'s default route, which "ip route" shows in a pod';
  const grantFix = 'Ask the admin to let the VMs clone from there, and set platform.grantImageAccess to false';
  return [
    check('MTU', mtuFix, () => requireMtuOnCilium(infra, mtu), 'warning'),
    ...fixedUsers.map(prop => check(`user of ${prop}`, `Set platform.${prop}.runAsUser to "namespace"`,
      () => refuseFixedUserOnOpenShift(infra))),
    ...imageNamespaces.map(namespace => check('image namespace', grantFix,
      () => requireRights(infra.inNamespace(namespace), ['create', 'patch'], ['roles', 'rolebindings']))),
  ];
}

function clusterApiChecks(management: Kubectl, infraId: string, platform: KubeVirtDescription): Promise<Check>[] {
  const { externalInfraSecret: secret, namespace } = platform;
  const installFix = 'Run "clusterctl init --infrastructure kubevirt", with Cluster API 1.11 or later';
  const secretFix = `Put a kubeconfig for the account ${infraId}-capk into that Secret, or delete it and deploy`;
  return [
    check('Cluster API', installFix, () => requireApis(management, CLUSTER_API_VERSIONS)),
    ...secret ? [check('external infra', secretFix, () => tryExternalInfra(management, secret, namespace))] : [],
  ];
}

export async function kubeVirtChecks(
  infra: Kubectl, management: Kubectl, context: DriverContext, platform: KubeVirtDescription,
): Promise<Check[]> {
  const { description } = context.assets;
  const [kubectl, ssh] = await Promise.all([checkKubectl(), checkSsh()]);
  if (kubectl.result !== 'ok') return [kubectl, ssh];
  const connection = await checkConnection(infra);
  if (connection.result !== 'ok') return [kubectl, ssh, connection];

  const { needs } = platform;
  const rangesFix = 'Before the first deploy, set podCidrs and serviceCidrs to free ranges';
  const rest = await Promise.all([
    kubeVirtVersionChecks(infra, needs),
    checkCdi(infra, needs),
    checkNamespace(infra, context, platform),
    storageChecks(infra, needs.storage),
    ...chartChecks(infra, platform),
    warnIfForbidden(check('ranges', rangesFix, () => requireFreeRanges(infra, description))),
    ...settingChecks(infra, needs),
    ...platform.kind === 'cluster-api' ? clusterApiChecks(management, description.infraId, platform) : [],
  ]);
  return [kubectl, ssh, connection, ...rest.flat()];
}
