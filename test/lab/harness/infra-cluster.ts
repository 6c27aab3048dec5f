import path from 'node:path';
import { KubeVirtInfra } from './kubevirt';
import { KubeVirtControllers } from './kubevirt-controllers';
import { Machine } from './machine';
import { installCrds } from '../../contract/crds';
import { installClusterApi, startControllerManager } from '../../controllers/install';
import { ApiServer } from '../../support/api-server';
import { sleep } from '../../support/process';

process.env.VIRT_CLUSTER_SCHEMAS ??= path.resolve('../shared/schemas');

/** A real API server with the real CRDs, on which each VirtualMachine runs as a container node. */
export class InfraCluster {
  readonly server = new ApiServer();
  readonly controllers: KubeVirtControllers;

  /** @param machineOf gives the container that stands in for a VM, by the VM's name */
  constructor(network: KubeVirtInfra, machineOf: (vm: string) => Machine, private readonly hasClusterApi = false) {
    const diskOf = (claim: string) => /^(.+?)-(?:root|data-(.+))$/.exec(claim)?.slice(1) ?? [];
    this.controllers = new KubeVirtControllers(this.server, {
      follow: objects => network.follow(objects),
      isReady: hasClusterApi ? vm => network.isReady(vm) : undefined,
      async powerOn(vm) {
        await machineOf(vm).start(await network.powerOn(vm));
        return network.addressOf(vm);
      },
      // A pod leaves its Services when its deletion begins, and its guest takes a moment to shut down.
      async powerOff(vm) {
        await network.powerOff(vm);
        await sleep(1000);
        await machineOf(vm).kill();
      },
      // A container's root is no disk, and has no size.
      async growDisk(claim, size) {
        const [vm, serial] = diskOf(claim);
        if (serial) await machineOf(vm).growDisk(serial, parseInt(size));
      },
      async eraseDisk(claim) {
        const [vm, serial] = diskOf(claim);
        if (vm && !serial) await machineOf(vm).wipe();
      },
    });
  }

  async start() {
    await this.server.start();
    await installCrds(this.server, !this.hasClusterApi);
    if (this.hasClusterApi) {
      startControllerManager(this.server, 'garbagecollector');
      await installClusterApi(this.server);
    }
    await this.controllers.start(1000);
  }

  async stop() {
    await this.controllers.stop();
    await this.server.stop();
  }
}
