import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { onContainers } from '../lab/harness/description';
import { QUIET, snippetsOf } from '../support/manual';
import { run } from '../support/process';
import { BASE, Description, PlatformName, Project } from '../support/synth';
import { CACHE, kubernetesProgram } from '../support/tools';

/** A page's shell snippets, with their questions answered. */
export function stepsOf(page: string) {
  return snippetsOf(`docs/${page}.md`, 'sh').map(script => script.replace(/virt-cluster (deploy|destroy)|--delete/g, '$& --yes'));
}

/** The lab's older release, from which it can upgrade to the newer one. */
export const OLDER_RELEASE = '1.33.4';

/** Someone who has made a tutorial's project, and follows the rest. */
export class Reader {
  readonly project: Project;
  /** The tutorial's steps after the first. */
  readonly steps: string[];
  readonly env: Record<string, string>;
  /** Options for every `virt-cluster` that is typed. */
  options = '';
  /** Takes all that is typed and printed. */
  private readonly transcript: string;

  constructor(platform: PlatformName, env: Record<string, string>, page: string = platform) {
    this.project = new Project(platform, path.join(process.env.TUTORIALS!, platform, 'dev'), 'dev', 'dev');
    this.steps = stepsOf(`start-${platform}`).slice(1);
    this.env = { ...QUIET, ...env, PATH: [kubernetesProgram(''), path.join(CACHE, 'terraform/bin'), process.env.PATH].join(':') };
    this.transcript = path.join(__dirname, `../../artifacts/tutorial-${page}.log`);
    fs.mkdirSync(path.dirname(this.transcript), { recursive: true });
    fs.writeFileSync(this.transcript, '');
  }

  /** The Kubernetes release that is described now. */
  get version() {
    return /kubernetesVersion\W+([\d.]+)/.exec(fs.readFileSync(path.join(this.project.root, 'main.ts'), 'utf8'))![1];
  }

  edit(before: string | RegExp, after: string) {
    const file = path.join(this.project.root, 'main.ts');
    expect(fs.readFileSync(file, 'utf8')).toMatch(before);
    fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(before, () => after));
  }

  /** The features need programs that the tutorials' tests can do without. The homelab's test runs them. */
  dropFeatures() {
    this.edit(/ *features: .*\n/, '');
  }

  /** Takes the release and the images that the lab has, and what its kind of node needs. */
  adaptToLab({ kubernetesVersion = BASE.kubernetesVersion, ...more }: Description = {}, forNodes = onContainers) {
    this.edit(/kubernetesVersion: .*/, `...${JSON.stringify({ kubernetesVersion, ...forNodes(kubernetesVersion), ...more })},`);
  }

  /** In a second terminal. Gives the function that presses Ctrl-C there. */
  leaveRunning(script: string) {
    const terminal = spawn('bash', ['-c', this.withOptions(script)],
      { cwd: this.project.root, env: { ...process.env, ...this.env }, stdio: 'ignore', detached: true });
    return () => void (terminal.exitCode === null && process.kill(-terminal.pid!, 'SIGINT'));
  }

  /** Gives what the terminal would show. */
  type(script: string) {
    fs.appendFileSync(this.transcript, script.trim().replace(/^/gm, '$ ').concat('\n'));
    return run(['bash', '-o', 'pipefail', '-c', 'bash -euc "$1" 2>&1 | tee -a "$2"', 'reader', this.withOptions(script), this.transcript],
      { cwd: this.project.root, env: this.env, timeoutMs: 3600_000 });
  }

  private withOptions(script: string) {
    return script.replaceAll('npx virt-cluster', `$& ${this.options}`);
  }
}
