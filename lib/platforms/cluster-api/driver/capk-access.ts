/* Gives CAPK, Cluster API's provider for KubeVirt, its way into an external infra cluster. */

import { INFRA_ID_LABEL } from '../../../description/labels';
import { Kubectl } from '../../../operations/kube/client';
import { until } from '../../../operations/session/process';
import { base64 } from '../../../util/encoding';

const TOKEN_SECONDS = 60;

/** Creates the Secret with a kubeconfig that has the infra cluster's address and the token of the chart's account. */
export async function createCapkAccess(
  infra: Kubectl, management: Kubectl, infraId: string, secretName: string,
): Promise<void> {
  const account = `${infraId}-capk`;
  const token = await until(`the token of ${account}`, TOKEN_SECONDS, async () =>
    (await infra.get<{ data?: { token?: string } }>('secret', account))?.data?.token);
  const usersConfig = await infra.run(['config', 'view', '--minify', '--flatten', '--output=json']);
  const { clusters: [{ cluster }] } = JSON.parse(usersConfig);
  const name = 'infra';
  const kubeconfig = {
    'apiVersion': 'v1',
    'kind': 'Config',
    'clusters': [{ name, cluster: { ...cluster, extensions: undefined } }],
    'users': [{ name, user: { token: Buffer.from(token, 'base64').toString() } }],
    'contexts': [{ name, context: { cluster: name, user: name, namespace: infra.namespace } }],
    'current-context': name,
  };
  const metadata = { name: secretName, labels: { [INFRA_ID_LABEL]: infraId } };
  const data = { kubeconfig: base64(JSON.stringify(kubeconfig)) };
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata, data };
  await management.run(['create', '--filename=-'], { input: JSON.stringify(secret) });
}
