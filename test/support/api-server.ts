import { ChildProcess, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { command } from './command';
import { eventually, run, RunOptions, shell, stop } from './process';
import { Project, temporaryFolder } from './synth';
import { CACHE, kubernetesProgram } from './tools';

/** Each is its own token, and all may do anything. */
const USERS = ['admin', 'system:serviceaccount:kubevirt:kubevirt-controller', 'system:serviceaccount:kubevirt:kubevirt-apiserver'];

/** A real kube-apiserver and etcd on a loopback address, with no controllers. */
export class ApiServer {
  readonly folder = temporaryFolder();
  private readonly processes: ChildProcess[] = [];

  /** Makes a plain `kubectl` talk to this server. */
  readonly env = { KUBECONFIG: path.join(this.folder, 'admin.kubeconfig'), PATH: `${kubernetesProgram('')}:${process.env.PATH}`, HOME: this.folder };

  /** The flags and the variables are further ones for kube-apiserver. */
  constructor(readonly address = '127.0.0.1', private readonly flags: string[] = [], private readonly variables = {}) {}

  /** Its CA, and what the server and its webhooks serve with. */
  get tls() {
    return { ca: path.join(this.folder, 'ca.crt'), cert: path.join(this.folder, 'tls.crt'), key: path.join(this.folder, 'tls.key') };
  }

  /** @param tenant a project whose cluster this server is to stand in for, with its CA and its API's name */
  async start(tenant?: Project) {
    const { address, tls } = this;
    if (tenant) {
      fs.writeFileSync(tls.ca, tenant.record.certificates.kubernetes);
      fs.writeFileSync(path.join(this.folder, 'ca.key'), JSON.parse(tenant.asset('secrets.json')).keys.kubernetes);
    }
    await shell(`cd "$1"; openssl genrsa -out sa.key 2048; for user in "\${@:4}"; do echo "$user,$user,$user,system:masters"; done >tokens
      new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -keyout "$1.key" -out "$1.crt" -subj "/CN=$1" "\${@:2}"; }
      [ -e ca.crt ] || new ca
      new tls -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:false -addext "subjectAltName=IP:$2,IP:127.0.0.1,DNS:$3"
      new front-ca; new front -CA front-ca.crt -CAkey front-ca.key -addext basicConstraints=CA:false`,
    this.folder, address, tenant ? JSON.parse(tenant.asset('cluster.json')).apiName : 'localhost', ...USERS);
    this.kubeconfigOf('admin');
    this.spawn(path.join(CACHE, 'etcd/usr/bin/etcd'),
      ['--unsafe-no-fsync', `--listen-client-urls=http://${address}:2379`, `--advertise-client-urls=http://${address}:2379`,
        `--listen-peer-urls=http://${address}:2380`]);
    this.spawn(kubernetesProgram('kube-apiserver'),
      [`--etcd-servers=http://${address}:2379`, '--token-auth-file=tokens', '--client-ca-file=ca.crt', '--allow-privileged',
        '--tls-cert-file=tls.crt', '--tls-private-key-file=tls.key', `--bind-address=${address}`,
        '--advertise-address=198.18.0.1', '--service-cluster-ip-range=10.96.0.0/16',
        '--authorization-mode=RBAC', '--service-account-issuer=https://test', '--service-account-key-file=sa.key', '--service-account-signing-key-file=sa.key',
        '--requestheader-client-ca-file=front-ca.crt', '--requestheader-allowed-names=front', '--requestheader-username-headers=X-Remote-User',
        '--requestheader-group-headers=X-Remote-Group', '--requestheader-extra-headers-prefix=X-Remote-Extra-',
        '--proxy-client-cert-file=front.crt', '--proxy-client-key-file=front.key', ...this.flags], this.variables);
    await eventually('the API server', () => this.kubectl(['get', '--raw', '/readyz']), 120);
  }

  /** Gives the path of a kubeconfig. */
  kubeconfigOf(name: string, token = name) {
    const file = path.join(this.folder, `${name}.kubeconfig`);
    fs.writeFileSync(file, JSON.stringify({
      'apiVersion': 'v1',
      'kind': 'Config',
      'clusters': [{
        name: 'test',
        cluster: { 'server': `https://${this.address}:6443`, 'certificate-authority-data': fs.readFileSync(this.tls.ca, 'base64') },
      }],
      'users': [{ name: 'test', user: { token } }],
      'contexts': [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
      'current-context': 'test',
    }));
    return file;
  }

  kubectl(args: string[], options?: RunOptions) {
    return run([kubernetesProgram('kubectl'), ...args], { ...options, env: this.env });
  }

  async get(...args: string[]) {
    return JSON.parse(await this.kubectl(['get', ...args, '--output', 'json']));
  }

  create(...items: object[]) {
    return this.kubectl(['create', '-f', '-'], { input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) });
  }

  /** kubectl's own wait fails for a CRD that has no conditions yet. */
  crdsEstablished() {
    return eventually('the CRDs', () => this.kubectl(['wait', '--for=condition=Established', 'crd', '--all']), 60);
  }

  /** Runs, of the lines that synth printed, the one that applies. kubectl validates fields strictly unless told otherwise. */
  applyAsPrinted(project: Project, which = 0) {
    const line = project.printed.split('\n').filter(text => /^ {2}(kubectl|npx virt-cluster) apply /.test(text))[which];
    const own = line.includes('npx') ? line.replace('npx virt-cluster', '"$@"') : line;
    return run(['bash', '-ec', own, 'printed', ...own === line ? [] : command()], { cwd: project.root, env: this.env });
  }

  virtCluster(project: Project, ...args: string[]) {
    return run(command(...args), { cwd: project.root, env: this.env });
  }

  /** A program that ends with the server. Its output is kept in the server's folder. */
  spawn(program: string, args: string[], env: Record<string, string> = {}, name = path.basename(program)) {
    const log = fs.openSync(path.join(this.folder, `${name}.log`), 'a');
    this.processes.push(spawn(program, args, { cwd: this.folder, env: { ...process.env, ...this.env, ...env }, stdio: ['ignore', log, log] }));
    fs.closeSync(log);
  }

  log(name: string) {
    return fs.readFileSync(path.join(this.folder, `${name}.log`), 'utf8');
  }

  async stop() {
    await Promise.all(this.processes.map(child => stop(child)));
  }
}
