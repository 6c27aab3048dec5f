import { ChildProcess, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { eventually, run, RunOptions, shell, stop } from '../support/process';
import { temporaryFolder } from '../support/synth';
import { CACHE, kubernetesProgram } from '../support/tools';

/** A real kube-apiserver and etcd on loopback, with no controllers. */
export class ApiServer {
  private readonly folder = temporaryFolder();
  private readonly processes: ChildProcess[] = [];

  /** Makes a plain `kubectl` talk to this server. */
  readonly env = { KUBECONFIG: path.join(this.folder, 'kubeconfig'), PATH: `${kubernetesProgram('')}:${process.env.PATH}`, HOME: this.folder };

  async start() {
    await shell('cd "$1"; openssl genrsa -out sa.key 2048; echo token,admin,1,system:masters >tokens', this.folder);
    fs.writeFileSync(this.env.KUBECONFIG, JSON.stringify({
      'clusters': [{ name: 'test', cluster: { 'server': 'https://127.0.0.1:6443', 'certificate-authority': 'apiserver.crt' } }],
      'users': [{ name: 'test', user: { token: 'token' } }],
      'contexts': [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
      'current-context': 'test',
    }));
    this.spawn(path.join(CACHE, 'etcd/usr/bin/etcd'), '--unsafe-no-fsync');
    this.spawn(kubernetesProgram('kube-apiserver'), '--etcd-servers=http://127.0.0.1:2379', '--cert-dir=.', '--token-auth-file=tokens',
      '--bind-address=127.0.0.1', '--advertise-address=198.18.0.1', '--service-cluster-ip-range=10.96.0.0/16', '--authorization-mode=RBAC',
      '--service-account-issuer=https://test', '--service-account-key-file=sa.key', '--service-account-signing-key-file=sa.key');
    await eventually('the API server', () => this.kubectl(['get', '--raw', '/readyz']), 120);
  }

  kubectl(args: string[], options?: RunOptions) {
    return run([kubernetesProgram('kubectl'), ...args], { ...options, env: this.env });
  }

  async stop() {
    await Promise.all(this.processes.map(child => stop(child)));
  }

  private spawn(program: string, ...args: string[]) {
    this.processes.push(spawn(program, args, { cwd: this.folder, stdio: 'ignore' }));
  }
}
