import { describeCluster } from './describe';
import { describeDownloads } from './downloads';
import { IdentityPlan } from './identity-plan';
import { DesiredCluster, PlatformOutput } from './platform-stages';
import { helmDigest, helmProgram } from '../bootstrap/addons/addon-files';
import { clusterAddons, desiredAddons } from '../bootstrap/addons/addons';
import { fittedConfig } from '../bootstrap/seeds/cloud-config';
import { ClusterDescription, DESCRIPTION_FILE } from '../description/cluster';
import { DESIRED_STATE_FILE, packState } from '../description/desired-state';
import { DOWNLOADS_FILE } from '../description/downloads';
import { Spellings, SPELLINGS_FILE } from '../description/spellings';
import { AssetContents } from '../identity/cluster-identity';
import { Credentials } from '../identity/credentials';
import { KNOWN_HOSTS_FILE, KUBECONFIG_FILE, SSH_KEY_FILE } from '../identity/format';
import { kubeconfig } from '../identity/kubeconfig';
import { AssetFile } from '../util/atomic-files';

/** Earlier releases wrote these, and nothing reads them now. */
const OBSOLETE_FILES = ['cache.json'];

function knownHosts({ vms, dnsDomain }: ClusterDescription, credentials: Credentials): string {
  // The machines of a Cluster API pool share one host key, and so one line.
  const addressesByName = new Map(vms.map(vm => [vm.hostKeyName, vm.addresses]));
  return [...addressesByName].flatMap(([name, addresses]) => {
    const keys = credentials.sshHostKeys(name.slice(0, -`.${dnsDomain}`.length));
    return keys.map(({ publicKey }) => `${[name, ...addresses].join(',')} ${publicKey}\n`);
  }).join('');
}

/** The files that let the user into the cluster and its VMs. */
function accessFiles(description: ClusterDescription, credentials: Credentials): AssetFile[] {
  const { infraId, apiName, endpoint } = description;
  const adminKubeconfig = kubeconfig({
    clusterName: infraId,
    userName: 'admin',
    server: `https://${endpoint.host}:${endpoint.port}`,
    tlsServerName: apiName,
    caCertificate: credentials.bundle('kubernetes'),
    user: credentials.admin(),
  });
  const [{ privateKey, publicKey }] = credentials.sshClientKeys;
  return [
    { path: KUBECONFIG_FILE, content: adminKubeconfig },
    { path: SSH_KEY_FILE, content: privateKey },
    { path: `${SSH_KEY_FILE}.pub`, content: `${publicKey}\n` },
    { path: KNOWN_HOSTS_FILE, content: knownHosts(description, credentials) },
  ];
}

/** The file that `diff` and `sync` compare a running cluster with. */
function desiredStateFile({ context, credentials, nodes, states }: DesiredCluster): AssetFile {
  const state = packState({
    nodes: new Map(nodes.map(({ name }) => name).sort().map(name => [name, states.get(name)!.entries])),
    addons: desiredAddons(context),
    helmProgram: helmProgram(context.spec),
    podMtu: context.spec.flannel?.mtu,
    keysRevision: credentials.revision,
  });
  return { path: DESIRED_STATE_FILE, content: `${JSON.stringify(state)}\n` };
}

/** None if the cluster has nothing to put in it. */
function spellingsFiles({ context, nodes }: DesiredCluster): AssetFile[] {
  const firstBoot = nodes.flatMap(({ name, image, givenFragment: given }) => {
    const fitted = given && image.provisioner !== 'ignition' ? fittedConfig(image.user, given) : undefined;
    return given ? [[name, { given, fitted }]] : [];
  });
  const charts = clusterAddons(context).flatMap(addon => 'helm' in addon ? [[addon.name, helmDigest(addon.helm)]] : []);
  const spellings: Spellings = { firstBoot: Object.fromEntries(firstBoot), helmDigests: Object.fromEntries(charts) };
  const file = { path: SPELLINGS_FILE, content: `${JSON.stringify(spellings)}\n` };
  return firstBoot.length + charts.length > 0 ? [file] : [];
}

/** The files of the asset folder that git ignores. Without the secrets, the only one is `cluster.json`. */
export function assetContents(plan: IdentityPlan, output: PlatformOutput, desired?: DesiredCluster): AssetContents {
  const { allocations } = output;
  const description = describeCluster(plan, output.description);
  const descriptionFile = { path: DESCRIPTION_FILE, content: `${JSON.stringify(description, undefined, 2)}\n` };
  // The desired state of an earlier synth must go, or sync would take it for the present description.
  const stale = [...OBSOLETE_FILES, DESIRED_STATE_FILE, DOWNLOADS_FILE, SPELLINGS_FILE];
  if (!desired) return { allocations, files: [descriptionFile], stale };
  const access = accessFiles(description, desired.credentials);
  const downloadsFile = { path: DOWNLOADS_FILE, content: `${JSON.stringify(describeDownloads(plan, desired))}\n` };
  const files = [
    descriptionFile, desiredStateFile(desired), downloadsFile, ...spellingsFiles(desired), ...access, ...output.files,
  ];
  return { allocations, files, stale: stale.filter(name => files.every(({ path }) => path !== name)) };
}
