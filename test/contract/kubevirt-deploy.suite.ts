/* The platform's part of deploy, destroy, list, stop and start, against kube-apiserver with the real CRDs. No guest runs. */
import fs from 'node:fs';
import path from 'node:path';
import { ApiObject, Chart } from 'cdk8s';
import { installCrds, standInCrd } from './crds';
import { openSession } from '../../lib/client/drivers';
import { ClusterAccess, DataLoss, InfraPlan } from '../../lib/operations/session/infra-plan';
import { KUBEVIRT } from '../../lib/platforms/kubevirt/driver/support';
import { KubeVirtControllers, MISSING_IMAGE } from '../lab/harness/kubevirt-controllers';
import { ApiServer } from '../support/api-server';
import { eventually } from '../support/process';
import { Description, PlatformName, Project, yamlDocuments } from '../support/synth';
import { INFRA_ID_LABEL } from 'cdk-virt-cluster';
import { ClusterClient } from 'cdk-virt-cluster/client';

const CLUSTER_API = 'cluster.x-k8s.io/v1beta2';
const server = new ApiServer();
const controllers = new KubeVirtControllers(server);
const object = (kind: string, name: string, rest = {}) => ({ apiVersion: 'v1', kind, metadata: { name }, ...rest });

/** A project, and the driver for its last synth. Names are given without the infra-id. */
class Deployment {
  readonly project: Project;
  /** The kinds and names that the driver has deleted inside the cluster. */
  readonly deletedInside: string[] = [];

  kubeconfig?: string;

  /** The same server plays the cluster itself, but must not lose what the cluster would. */
  readonly inside: ClusterAccess = {
    kubectl: async (args, options) => args[0] === 'delete'
      ? String(this.deletedInside.push(...yamlDocuments(String(options?.input)).map(({ kind }) => kind)))
      : server.kubectl(args, { input: options?.input as string }),
  };

  constructor(platform: PlatformName = 'kubevirt', private readonly more?: Parameters<Project['synth']>[1]) {
    this.project = new Project(platform);
  }

  edit(description: Description) {
    this.project.synth(description, this.more);
    return this;
  }

  get id(): string {
    return this.project.record.infraId;
  }

  get driver() {
    return openSession({ assets: this.project.assets, kubeconfig: this.kubeconfig }).driver;
  }

  get machines() {
    return this.driver.machines!;
  }

  finish(allowed: readonly DataLoss[] = []) {
    return this.driver.finish(allowed, this.inside);
  }

  vm(name: string) {
    return openSession({ assets: this.project.assets }).description.vms.find(vm => vm.name === name)!;
  }

  lines({ vms, objects, losses, refusals }: InfraPlan) {
    return [
      ...vms.flatMap(({ vm, edits }) => edits.map(({ action, prop, from, to }) => [action, vm.name, prop, from, to].filter(Boolean).join(' '))),
      ...objects.map(({ action, name, isUsers }) => `${action} ${isUsers ? 'your ' : ''}${name}`),
      ...losses.map(({ what }) => `lose ${what}`),
      ...refusals,
    ].map(line => line.replaceAll(`${this.id}-`, ''));
  }

  async plan() {
    return this.lines(await this.driver.plan());
  }

  /** Waits until every VM runs, and gives what has happened to VMs and disks since the last call. */
  async settled() {
    await eventually('the VMs', async () => (await this.driver.vms()).every(({ state }) => state === 'running'), 30, 200);
    return controllers.events.splice(0).map(line => line.replace(`${this.id}-`, '')).sort();
  }

  async destroy() {
    const client = new ClusterClient({ assets: this.project.assets, kubeconfig: this.kubeconfig });
    const { deleted: found } = await client.destroy();
    expect((await client.destroy(undefined, { dryRun: true })).deleted).toEqual([]);
    controllers.events.length = 0;
    return found.map(({ kind, name, location }) => `${kind} ${name.replace(`${this.id}-`, '')} in ${location}`);
  }
}

beforeAll(async () => {
  await server.start();
  Object.assign(process.env, server.env);
});
afterAll(async () => {
  await controllers.stop();
  await server.stop();
});

test('an API server without KubeVirt is an error, and not an empty answer', async () => {
  const site = KUBEVIRT.openSite!({ namespace: 'default' })!;
  for (const ask of [() => new Deployment().edit({}).driver.leftovers(), () => site.clusters(), () => site.leftovers('dev-abcde')]) {
    await expect(ask()).rejects.toThrow(/has no virtualmachines.kubevirt.io.*--context/);
  }
});

describe('with the CRDs', () => {
  beforeAll(async () => {
    await server.create(...['MachineSet', 'Machine'].map(kind => standInCrd(CLUSTER_API, kind)));
    await installCrds(server);
    await controllers.start(200);
  });

  describe('on the plain platform', () => {
    const users = [
      object('ConfigMap', 'notes', { metadata: { name: 'notes', namespace: 'made' }, data: { a: 'b' } }),
      { apiVersion: 'example.test/v1', kind: 'Widget', metadata: { name: 'one', namespace: 'made' } },
      standInCrd('example.test/v1', 'Widget'),
      object('Namespace', 'made'),
    ];
    const cluster = new Deployment('kubevirt', (_, { app, scope, addCluster }) => {
      users.forEach((one, index) => new ApiObject(scope, `Own${index}`, one));
      new ApiObject(new Chart(app, 'other'), 'Own', object('ConfigMap', 'of-another-chart'));
      addCluster({ kubevirt: { namespace: 'made' } }, 'neighbour');
    });
    const features = { ssh: { via: 'services' }, csi: { image: 'driver:1' }, cloudProvider: true } as const;
    let description: any = {
      ingress: true,
      kubevirt: { namespace: 'made', ...features },
      workerPools: { w: { count: 2, dataDisks: [{ name: 'db', size: '1Gi' }] } },
    };
    const editPool = (fields: object) => cluster.edit(description = { ...description, workerPools: { w: { ...description.workerPools.w, ...fields } } });
    const names = async (kinds: string) =>
      (await server.get(kinds, '--namespace=made')).items.map(({ metadata }) => metadata.name.replace(`${cluster.id}-`, ''));

    test('the first deploy applies the whole chart, and recovers from a mistyped image', async () => {
      cluster.edit({ ...description, image: { os: 'debian-13', url: `https://images.test/${MISSING_IMAGE}` } });
      expect((await cluster.driver.checks()).find(({ name }) => name === 'namespace')?.result).toBe('ok');
      expect(await cluster.plan())
        .toEqual(expect.arrayContaining(['create w-1', 'create Service api', 'create your Namespace made', 'create your Widget one']));
      await cluster.finish();
      expect(await names('widgets,virtualmachines')).toEqual(['one', 'controller-0', 'w-0', 'w-1']);
      await expect(server.get('configmap', 'of-another-chart')).rejects.toThrow('not found');

      expect((await cluster.edit(description).driver.plan()).isFirst).toBe(true);
      await cluster.finish();
      expect(await cluster.settled()).toEqual(['start controller-0', 'start w-0', 'start w-1']);
      expect(await cluster.driver.plan()).toEqual({ isFirst: false, vms: [], objects: [], losses: [], refusals: [] });
    });

    test('a VM gets its new size at its turn, and one that was applied otherwise still restarts', async () => {
      editPool({ cpus: 3, memory: '5Gi' });
      const pending = ['restart w-1 cpus 2 3', 'restart w-1 memory 4Gi 5Gi'];
      await cluster.machines.restart([cluster.vm('w-0')], 'described');
      expect(await cluster.settled()).toEqual(['start w-0', 'stop w-0']);
      expect((await server.get('virtualmachine', `${cluster.id}-w-1`, '--namespace=made')).spec.template.spec.domain.cpu.cores).toBe(2);
      expect(await cluster.plan()).toEqual(pending);
      await cluster.driver.apply!();
      await eventually('RestartRequired', async () => expect(await cluster.plan()).toEqual(pending) ?? true, 30);
      await cluster.machines.restart([cluster.vm('w-1')], 'described');
      expect([await cluster.settled(), await cluster.plan()]).toEqual([['start w-1', 'stop w-1'], []]);
    });

    test('a disk grows by its claim, and neither shrinks nor moves', async () => {
      const before = description;
      editPool({ dataDisks: [{ name: 'db', size: '2Gi' }] });
      expect(await cluster.plan()).toEqual(['grow w-0 dataDisks.db 1Gi 2Gi', 'grow w-1 dataDisks.db 1Gi 2Gi']);
      await expect(cluster.driver.apply!()).rejects.toThrow('Cannot update DataVolume Spec');
      for (const name of ['w-0', 'w-1']) await cluster.machines.grow(cluster.vm(name));
      // 94% of that is 2 GiB.
      expect([await cluster.settled(), await cluster.plan()]).toEqual([['grow w-0-data-db to 2179Mi', 'grow w-1-data-db to 2179Mi'], []]);
      await cluster.driver.apply!();

      expect((await cluster.edit(before).plan())[0]).toMatch(/^dataDisks.db of w-0 is 2Gi, and is now wanted as 1Gi. A disk cannot shrink/);
      cluster.edit({ ...description, kubevirt: { ...description.kubevirt, dataStorageClassName: 'fixed' } });
      expect((await cluster.plan())[0]).toMatch(/^The data disk db of w-0 has the storageClassName "the default".*A disk cannot move/);
    });

    test('another image replaces the root disk alone, also after an interruption, and a cache of the same image nothing', async () => {
      cluster.edit({ ...description, kubevirt: { ...description.kubevirt, imageCache: true } });
      expect(await cluster.plan()).toEqual([expect.stringMatching(/^create DataVolume image-/)]);
      editPool({ image: { os: 'debian-13', url: 'https://images.test/new' } });
      expect(await cluster.plan()).toEqual(['w-0', 'w-1'].map(name => expect.stringMatching(`^replace ${name} image https.* https://images.test/new$`)));
      await cluster.machines.wipe(cluster.vm('w-0'));
      // A wipe that is killed after its first call leaves this.
      await server.kubectl(['delete', 'datavolume', `${cluster.id}-w-1-root`, '--namespace=made']);
      expect(await cluster.plan()).toEqual(['create w-0', 'create w-1']);
      await cluster.machines.create([cluster.vm('w-0'), cluster.vm('w-1')]);
      expect(await cluster.settled()).toEqual(['erase w-0-root', 'erase w-1-root', 'start w-0', 'start w-1', 'stop w-0', 'stop w-1']);
      expect(await cluster.plan()).toEqual([]);
    });

    test('a node goes with its Service and its seed, and its data disk only with consent', async () => {
      const plan = await editPool({ count: 1 }).driver.plan();
      expect(cluster.lines(plan)).toEqual(['delete w-1', 'lose the data disk db of w-1']);
      await expect(cluster.finish(plan.losses)).rejects.toThrow('w-1 is not described, and has not left the cluster');
      await cluster.machines.remove(plan.vms[0].vm);
      await expect(cluster.finish()).rejects.toThrow('would now also delete the data disk db of w-1');
      expect((await names('services,secrets,datavolumes')).filter(name => name.includes('w-1'))).toEqual(['w-1-data-db']);
      await cluster.finish(plan.losses);
      expect(await cluster.plan()).toEqual([]);
    });

    test('csi is not turned off while one of its volumes is attached', async () => {
      const patch = (change: object) => server.kubectl(['patch', 'vm', `${cluster.id}-w-0`, '--namespace=made', '--type=json',
        `--patch=${JSON.stringify([{ path: '/spec/template/spec/volumes/0', ...change }])}`]);
      await patch({ op: 'add', value: { name: 'pvc-1', dataVolume: { name: 'pvc-1', hotpluggable: true } } });
      const plan = await cluster.edit({ ...description, kubevirt: { ...description.kubevirt, csi: false } }).plan();
      await patch({ op: 'remove' });
      cluster.edit(description);
      expect(plan.at(-1)).toContain('csi cannot be turned off while its volumes are attached (pvc-1)');
    });

    test('features that are turned off lose their objects on both sides, but volumes and the user\'s objects stay', async () => {
      const made = (name: string, component: string) => ({
        name,
        namespace: 'made',
        labels: { [INFRA_ID_LABEL]: cluster.id, 'cdk-virt-cluster.io/component': component },
      });
      await server.create(
        object('Service', '', { metadata: made('balancer', 'load-balancer'), spec: { ports: [{ port: 80 }] } }),
        object('ConfigMap', '', { metadata: made(`${cluster.id}-by-hand`, 'other') }),
        {
          apiVersion: 'cdi.kubevirt.io/v1beta1',
          kind: 'DataVolume',
          metadata: made('pvc-1', 'volume'),
          spec: { storage: { resources: { requests: { storage: '1Gi' } } } },
        },
      );
      const finalizers = ['service.kubernetes.io/load-balancer-cleanup', 'example.test/own'];
      await server.create(object('Service', '', { metadata: { name: 'shop', finalizers }, spec: { type: 'LoadBalancer', ports: [{ port: 80 }] } }));
      await server.kubectl(['patch', 'service', 'shop', '--subresource=status', '--patch={"status":{"loadBalancer":{"ingress":[{"ip":"192.0.2.1"}]}}}']);
      expect(await cluster.plan()).toEqual([]);
      await cluster.edit(description = { workerPools: description.workerPools, kubevirt: { namespace: 'made' } }).finish();
      expect(await server.kubectl(['get', 'service', 'shop', '--output=jsonpath={.metadata.finalizers} {.status.loadBalancer}']))
        .toBe('["example.test/own"] {}');
      const left = await names('services,secrets,configmaps,deployments,roles,rolebindings,serviceaccounts,networkpolicies,datavolumes');
      expect(left.filter(name => /ssh|csi|cloud-provider|ingress|balancer|by-hand|pvc|notes/.test(name))).toEqual(['by-hand', 'notes', 'pvc-1']);
      expect(cluster.deletedInside).toEqual(expect.arrayContaining(['DaemonSet', 'StorageClass', 'ClusterRoleBinding']));
      expect(await cluster.plan()).toEqual([]);
    });

    test('a frozen prop is refused, and so are an unknown field and growth that the storage class does not allow', async () => {
      expect((await cluster.edit({ ...description, clusterDomain: 'other.local' }).plan()).at(-1)).toMatch(/clusterDomain is deployed as/);
      const patch = { spec: { template: { spec: { domain: { cpu: { corse: 1 } } } } } };
      expect((await cluster.edit({ ...description, kubevirt: { ...description.kubevirt, patch } }).plan()).at(-1)).toContain('corse: field not declared');
      await server.kubectl(['patch', 'storageclass', 'growing', '--patch={"allowVolumeExpansion":false}']);
      cluster.edit({ ...description, controllers: { diskSize: '30Gi' } });
      await eventually('the refusal', async () => /^diskSize of controller-0 cannot grow: .*must support resize/.test((await cluster.plan()).at(-1)!), 30);
    });

    test('a VM stays off until it is started, and the namespace\'s list counts it', async () => {
      const [driver, vm] = [cluster.edit(description).driver, cluster.vm('w-0')];
      await cluster.settled();
      await cluster.machines.stop(vm, 30);
      expect(await cluster.plan()).toEqual(['start w-0']);
      expect(await driver.sites()[0].clusters())
        .toEqual([{ infraId: cluster.id, location: 'made', createdAt: expect.stringMatching(/^20/), vms: 2, runningVms: 1 }]);
      await cluster.machines.start(vm);
      expect([await cluster.settled(), await cluster.plan()]).toEqual([['start w-0', 'stop w-0'], []]);
      await expect(KUBEVIRT.openSite!({ namespace: 'mad' })!.clusters()).rejects.toThrow('no namespace "mad"');
    });

    test('the bastion restarts for another key, and goes when ssh is turned off', async () => {
      const withBastion = { ...description, kubevirt: { namespace: 'made', ssh: { via: 'bastion' } } };
      await cluster.edit(withBastion).finish();
      expect(await cluster.settled()).toEqual(['start bastion']);
      cluster.edit({ ...withBastion, sshAuthorizedKeys: [new Deployment().edit({}).project.asset('ssh/known_hosts').split('\n')[0].replace(/^\S+ /, '')] });
      expect((await cluster.plan()).filter(line => line.startsWith('restart'))).toEqual(['restart bastion seed']);
      const { vms } = await cluster.edit(description).driver.plan();
      await cluster.machines.remove(vms[0].vm);
      await cluster.finish();
      expect([await cluster.plan(), (await names('services,secrets,networkpolicies,datavolumes')).filter(name => name.includes('bastion'))]).toEqual([[], []]);
    });

    test('an output without the cluster, or with a stale copy of it, deletes nothing', async () => {
      const chart = path.join(cluster.project.output, 'main.k8s.yaml');
      fs.copyFileSync(chart, chart.replace('main.k8s', 'old.k8s'));
      await expect(cluster.finish()).rejects.toThrow(/twice. If a chart was renamed/);
      for (const file of [chart, chart.replace('main.k8s', 'old.k8s')]) fs.rmSync(file);
      await expect(cluster.finish()).rejects.toThrow('holds nothing of this cluster');
      expect(await cluster.machines.canApply(cluster.vm('w-0'))).toBe(false);
    });
  });

  test('the server refuses controllers that all have new names, and takes another founder once the first has left', async () => {
    const cluster = new Deployment();
    const apply = (...names: string[]) => server.applyAsPrinted(cluster.edit({ controllers: { names } }).project);
    await apply('a');
    await cluster.settled();
    const founder = cluster.vm('a');
    await expect(apply('x', 'y')).rejects.toThrow('-frozen-founder" is invalid: data: Forbidden');
    await expect(cluster.driver.apply!()).rejects.toThrow(/founder is deployed as "a", and is now wanted as "x".*second cluster/);
    expect((await cluster.driver.vms()).map(({ state }) => state)).toEqual(['absent', 'absent']);
    await apply('a', 'b');

    expect(await cluster.edit({ controllers: { names: ['b', 'c'] } }).plan()).toEqual(expect.arrayContaining(['delete a', 'replace ConfigMap frozen-founder']));
    await cluster.machines.create([cluster.vm('b'), cluster.vm('c')]);
    await cluster.machines.remove(founder);
    await apply('b', 'c');
    await cluster.destroy();
  });

  test('destroy follows a cluster whose namespace was edited, and finds the guard in its first one', async () => {
    const cluster = new Deployment();
    await cluster.edit({}).finish();
    expect(await cluster.edit({ kubevirt: { namespace: 'tenants' } }).destroy()).toContain('VirtualMachine controller-0 in default');
    await cluster.finish();
    expect(await KUBEVIRT.openSite!({ namespace: 'default' })!.leftovers(cluster.id)).toEqual([]);
    expect((await cluster.destroy()).at(-1)).toBe('ConfigMap frozen-namespace in default');
  });

  test('a user with rights in one namespace alone can deploy and destroy there', async () => {
    const inTenants = (...args: string[]) => server.kubectl([...args, '--namespace=tenants']);
    const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'] }];
    await server.create({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name: 'owner', namespace: 'tenants' }, rules });
    await inTenants('create', 'rolebinding', 'owner', '--role=owner', '--serviceaccount=tenants:default');
    const cluster = new Deployment().edit({ kubevirt: { namespace: 'tenants', cloudProvider: true } });
    cluster.kubeconfig = server.kubeconfigOf('owner', (await inTenants('create', 'token', 'default')).trim());
    await cluster.finish();
    expect(await cluster.destroy()).toContain('RoleBinding cloud-provider in tenants');
    await inTenants('delete', 'role', 'owner');
    await expect(cluster.driver.leftovers()).rejects.toThrow('You may not list virtualmachines');
  });

  test('a component that does not run is a fault, and its pod is spared the back-off once', async () => {
    const cluster = new Deployment().edit({ kubevirt: { namespace: 'tenants', cloudProvider: true } });
    await cluster.finish();
    const name = `${cluster.id}-cloud-provider`;
    const inTenants = (...args: string[]) => server.kubectl([...args, '--namespace=tenants']);
    const report = (kind: string, status: object) => inTenants('patch', kind, name, '--subresource=status', `--patch=${JSON.stringify({ status })}`);
    const { template } = cluster.project.object('Deployment').spec;
    const addPod = async (restartCount: number) => {
      await server.create({ ...object('Pod', name), spec: template.spec, metadata: { ...template.metadata, name, namespace: 'tenants' } });
      await report('pod', { initContainerStatuses: [{ name: 'setup', restartCount, state: { waiting: { reason: 'CrashLoopBackOff' } } }] });
    };
    const hasPod = async () => (await inTenants('get', 'pods', '--output=name')).includes(name);
    await report('deployment', { observedGeneration: 1, replicas: 1, updatedReplicas: 1 });
    await addPod(5);

    const components = cluster.driver.components!;
    expect(await components.faults(cluster.inside))
      .toEqual([`the infra cluster's Deployment tenants/${name}, which has 0 of 1 pods ready (CrashLoopBackOff)`]);
    await components.hasten();
    expect(await hasPod()).toBe(false);
    await addPod(1);
    await components.hasten();
    expect(await hasPod()).toBe(true);
    await report('deployment', { readyReplicas: 1 });
    expect(await components.faults(cluster.inside)).toEqual([]);
    await cluster.destroy();
  });

  describe('under Cluster API', () => {
    const cluster = new Deployment('cluster-api');
    const from = (namespace: string, pool: string): Description =>
      ({
        workerPools: {
          [pool]: {
            maxUnavailable: 2,
            image: { os: 'debian-13', url: `pvc://${namespace}/debian` },
            dataDisks: [{ name: 'db', size: '1Gi' }],
          },
        },
      });

    /** As Cluster API reports a pool whose machines are all up to date. */
    async function rollOut(kind: string, pool: string, id = cluster.id, starting = 0) {
      const { metadata, spec: { replicas } } = await server.get(kind, `${id}-${pool}`);
      const status = { observedGeneration: metadata.generation, replicas, upToDateReplicas: replicas, availableReplicas: replicas - starting };
      await server.kubectl(['patch', kind, metadata.name, '--subresource=status', '--type=merge', `--patch=${JSON.stringify({ status })}`]);
    }

    test('the plan that brings a data disk says that it goes with a machine that has stopped', async () => {
      const fresh = new Deployment('cluster-api');
      const detail = async (cpus: number, ...names: string[]) => {
        const { objects } = await fresh.edit({ workerPools: { w: { cpus, dataDisks: names.map(name => ({ name, size: '1Gi' })) } } }).driver.plan();
        return objects.find(({ name }) => name.startsWith('MachineDeployment'))!.detail;
      };
      const warning = 'is deleted with each machine, also when Cluster API replaces one whose VM has stopped';
      expect(await detail(2, 'db')).toBe(`the data disk db ${warning}`);
      await fresh.finish();
      expect(await detail(4, 'db')).toBe('Cluster API replaces its machines in turn');
      expect(await detail(2, 'db', 'logs')).toBe(`Cluster API replaces its machines in turn; the data disk logs ${warning}`);
      await fresh.destroy();
    });

    test('the wait for the first machine names what holds it up', async () => {
      const stuck = new Deployment('cluster-api').edit({ workerPools: {} });
      await stuck.finish();
      const { id } = stuck;
      const fail = (kind: string, name: string, type: string, message: string, more = {}) => {
        const conditions = [{ type, message, status: 'False', reason: 'Failed', lastTransitionTime: '2027-01-01T00:00:00Z', ...more }];
        return server.kubectl(['patch', kind, name, '--subresource=status', '--type=merge', `--patch=${JSON.stringify({ status: { conditions } })}`]);
      };
      const { apiVersion, metadata, spec: { template } } = stuck.project.object('KubevirtMachineTemplate');
      await server.create({ apiVersion, kind: 'KubevirtMachine', metadata: { ...metadata, name: 'first' }, spec: template.spec });
      await Promise.all([
        fail('kubeadmcontrolplane', `${id}-controllers`, 'Available', '', { observedGeneration: 1 }),
        fail('cluster', id, 'RemoteConnectionProbe', 'not yet'),
        fail('kubevirtcluster', id, 'LoadBalancerAvailable', 'no IP'),
        fail('kubevirtmachine', 'first', 'VMProvisioned', 'over the quota', { reason: 'VMCreateFailed' }),
      ]);
      expect(await stuck.driver.manager!.unsettled(stuck.inside)).toEqual([
        expect.stringMatching(/^the pool controllers to roll out/),
        'Cluster API to reach the API (not yet)', 'the API\'s Service (no IP)', 'the VM first (over the quota)',
      ]);
      await stuck.destroy();
    });

    test('the autoscaler may size its own pools and no more, and a deploy leaves their size alone within the bounds', async () => {
      const scaled = new Deployment('cluster-api');
      const upTo = (max: number) => scaled.edit({ workerPools: { w: {}, fixed: {} }, clusterApi: { pools: { w: { autoscale: { min: 0, max } } } } });
      await upTo(5).finish();
      const { id } = scaled;
      const account = `--as=system:serviceaccount:default:${id}-autoscaler`;
      const scale = (pool: string) => server.kubectl(
        ['patch', 'machinedeployment', `${id}-${pool}`, '--subresource=scale', '--type=merge', '--patch={"spec":{"replicas":4}}', account]);
      // Cluster API's webhook gives a new pool its size.
      await server.kubectl(['patch', 'machinedeployment', `${id}-w`, '--type=merge', '--patch={"spec":{"replicas":0}}']);
      await scale('w');
      await server.kubectl(['get', 'machinedeployments,machinesets,machines,kubevirtmachinetemplates', account]);
      await expect(scale('fixed')).rejects.toThrow('Forbidden');
      await expect(server.kubectl(['get', 'secret', `${id}-ca`, account])).rejects.toThrow('Forbidden');
      await server.kubectl(['apply', '-f', '-'], { input: scaled.project.object('ConfigMap', `${id}-autoscaler`).data['tenant.yaml'] });
      const inside = ['--as=autoscaler', '--as-group=virt-cluster:autoscaler'];
      await server.kubectl(['get', 'nodes,pods,poddisruptionbudgets,csinodes,resourceslices', '--all-namespaces', ...inside]);
      await expect(server.kubectl(['get', 'secrets', ...inside])).rejects.toThrow('Forbidden');

      const size = async () => (await server.get('machinedeployment', `${id}-w`)).spec.replicas;
      await scaled.finish();
      expect([await scaled.plan(), await size()]).toEqual([[], 4]);
      await rollOut('kubeadmcontrolplane', 'controllers', id);
      await Promise.all([rollOut('machinedeployment', 'fixed', id), rollOut('machinedeployment', 'w', id, 1)]);
      expect(await scaled.driver.manager!.unsettled(scaled.inside)).toEqual([expect.stringContaining('the autoscaler to start')]);
      await server.kubectl(['patch', 'deployment', `${id}-autoscaler`, '--subresource=status',
        '--patch={"status":{"replicas":1,"readyReplicas":1,"availableReplicas":1}}']);
      expect(await scaled.driver.manager!.unsettled(scaled.inside)).toEqual([]);

      expect(await upTo(2).plan()).toEqual(['update MachineDeployment w', 'update the size of MachineDeployment w']);
      await scaled.finish();
      expect(await size()).toBe(2);
      await scaled.destroy();
    });

    test('a renamed pool goes when the new one is ready, and its templates and its Role after it', async () => {
      await cluster.edit(from('tenants', 'a')).finish();
      await rollOut('kubeadmcontrolplane', 'controllers');
      expect((await server.get('machinedeployment', `${cluster.id}-a`)).spec.rollout.strategy.rollingUpdate).toEqual({ maxSurge: 2, maxUnavailable: 0 });
      const { metadata, spec } = cluster.project.manifests.find(one => one.kind === 'KubevirtMachineTemplate'
        && one.metadata.name.includes('-a-')).spec.template.spec.virtualMachineTemplate;
      await server.create({ apiVersion: 'kubevirt.io/v1', kind: 'VirtualMachine', metadata: { ...metadata, name: `${cluster.id}-a-x` }, spec });
      expect(await cluster.plan()).toEqual([]);
      expect(await cluster.edit(from('clusters', 'a')).plan()).toContain('lose the data disk db of each machine that leaves the pool a');
      expect((await cluster.driver.leftovers()).filter(({ kind }) => kind === 'Role').map(({ location }) => location)).toEqual(['tenants']);

      const { driver } = cluster.edit(from('clusters', 'b'));
      const plan = await driver.plan();
      expect(plan.outgoingNodes).toEqual([`${cluster.id}-a-x`]);
      await expect(driver.finish([], cluster.inside)).rejects.toThrow('would now also delete the data disk db');
      await driver.finish(plan.losses, cluster.inside);
      expect(await driver.manager!.unsettled(cluster.inside)).toEqual(['the pool b to be noticed by Cluster API']);
      await server.get('machinedeployment', `${cluster.id}-a`);
      await rollOut('machinedeployment', 'b');
      const { metadata: labelled, spec: { template } } = cluster.project.object('MachineDeployment');
      const conditions = [{ type: 'Deleting', status: 'True', message: 'Drain not completed:\n* the disruption budget db needs 1 healthy pod' }];
      await server.create(
        {
          apiVersion: CLUSTER_API,
          kind: 'MachineSet',
          metadata: labelled,
          spec: { replicas: 1, template: { spec: { ...template.spec, version: 'v1.33.4' } } },
        },
        { apiVersion: CLUSTER_API, kind: 'Machine', metadata: labelled, spec: {}, status: { conditions } },
      );
      expect(await driver.manager!.unsettled(cluster.inside))
        .toEqual([expect.stringMatching(/^the pool b to roll out/), expect.stringContaining('the disruption budget db')]);
      await server.kubectl(['delete', 'machinesets,machines', '--all']);
      expect(await driver.manager!.unsettled(cluster.inside)).toEqual(['the pool a to be deleted']);
      expect([await driver.manager!.unsettled(cluster.inside), await cluster.plan()]).toEqual([[], []]);
      expect((await server.get('roles', '--namespace=tenants')).items).toEqual([]);
    });

    test('with an external infra cluster each chart goes to its side, and CAPK gets its kubeconfig', async () => {
      const external = new Deployment('cluster-api')
        .edit({ apiEndpoint: { host: 'api.test' }, clusterApi: { namespace: 'clusters', externalInfra: { secretName: 'infra', namespace: 'tenants' } } });
      expect(await external.plan()).toContain('create Secret infra');
      const token = (async () => {
        await eventually('the account', () => server.get('secret', `${external.id}-capk`, '--namespace=tenants'), 60);
        const stringData = { token: (await server.kubectl(['create', 'token', `${external.id}-capk`, '--namespace=tenants'])).trim() };
        await server.kubectl(['patch', 'secret', `${external.id}-capk`, '--namespace=tenants', `--patch=${JSON.stringify({ stringData })}`]);
      })();
      await Promise.all([external.finish(), token]);
      expect((await external.driver.checks()).find(({ name }) => name === 'external infra')?.detail).toMatch(/^it answers/);
      expect(await external.plan()).toEqual([]);
    });
  });
});
