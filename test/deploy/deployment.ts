import fs from 'node:fs';
import path from 'node:path';
import { run } from '../support/process';
import { Description, Project, temporaryFolder } from '../support/synth';
import { CACHE, PROGRAMS } from '../support/tools';

function providerSettings() {
  const folder = temporaryFolder();
  for (const registry of ['registry.terraform.io', 'registry.opentofu.org']) {
    const target = path.join(folder, registry, 'dmacvicar/libvirt/0.9.7/linux_amd64');
    fs.mkdirSync(target, { recursive: true });
    fs.symlinkSync(path.join(PROGRAMS!, 'terraform-provider-libvirt'), path.join(target, 'terraform-provider-libvirt_v0.9.7'));
  }
  fs.writeFileSync(path.join(folder, 'settings'), `provider_installation {\n  filesystem_mirror { path = "${folder}" }\n}\n`);
  return path.join(folder, 'settings');
}

/** A user's cdktf project, whose app reads its description from a file. */
export class Deployment {
  readonly project = new Project('libvirt');
  private readonly env: Record<string, string>;

  constructor(private readonly tool: 'terraform' | 'tofu') {
    const app = `${path.join(__dirname, '../../node_modules/.bin/tsx')} --tsconfig ${path.join(__dirname, '../tsconfig.json')} ${path.join(__dirname, 'app.ts')}`;
    fs.writeFileSync(path.join(this.project.root, 'cdktf.json'), JSON.stringify({ language: 'typescript', app, projectId: 'test', sendCrashReports: 'false' }));
    this.env = { TERRAFORM_BINARY_NAME: path.join(CACHE, 'terraform/bin', tool), TF_CLI_CONFIG_FILE: providerSettings(), HOME: temporaryFolder(), GOGC: '400', CI: '1' };
  }

  get state() {
    return fs.readFileSync(path.join(this.project.root, 'terraform.main.tfstate'), 'utf8');
  }

  describe(description: Description) {
    fs.writeFileSync(path.join(this.project.root, 'description.json'), JSON.stringify(description));
  }

  cdktf(...args: string[]) {
    return run([path.join(CACHE, 'cdktf-cli/node_modules/.bin/cdktf'), ...args], { cwd: this.project.root, env: this.env });
  }

  terraform(...args: string[]) {
    return run([this.env.TERRAFORM_BINARY_NAME, ...args], { cwd: this.project.output, env: this.env });
  }

  /** Without a lock file, cdktf would ask the registry for one. It does not recognize OpenTofu's, so that applies by itself. */
  async deploy() {
    await this.cdktf('synth');
    await this.terraform('init');
    await (this.tool === 'terraform' ? this.cdktf('deploy', '--auto-approve') : this.terraform('apply', '-auto-approve'));
  }

  /** What an apply would do after a new synth, as lines of action and address. */
  async plan(): Promise<string[]> {
    await this.cdktf('synth');
    await this.terraform('plan', '-input=false', '-out=plan');
    const { resource_changes: resources, output_changes: outputs } = JSON.parse(await this.terraform('show', '-json', 'plan'));
    return [...resources.map(({ address, change }) => [address, change]), ...Object.entries(outputs)]
      .map(([name, { actions }]) => `${actions.join('+')} ${name}`)
      .filter(line => !line.startsWith('no-op'))
      .sort();
  }
}
