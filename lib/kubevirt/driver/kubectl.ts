import { run, RunOptions } from '../../client/process';

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels?: Record<string, string>; annotations?: Record<string, string>; resourceVersion?: string };
}

/** One namespace of one cluster, through the system's kubectl, which alone knows every way to log in. */
export class Kubectl {
  private readonly flags: string[];

  constructor(readonly namespace: string, kubeconfig?: string, context?: string) {
    this.flags = [...kubeconfig ? [`--kubeconfig=${kubeconfig}`] : [], ...context ? [`--context=${context}`] : []];
  }

  run(args: string[], options?: RunOptions): Promise<string> {
    return run('kubectl', [...this.flags, `--namespace=${this.namespace}`, ...args], options);
  }

  async list<T = object>(...args: string[]): Promise<(KubeObject & T)[]> {
    return JSON.parse(await this.run(['get', ...args, '--output=json'])).items;
  }

  async get<T = object>(kind: string, name: string): Promise<(KubeObject & T) | undefined> {
    const text = await this.run(['get', kind, name, '--ignore-not-found', '--output=json']);
    return text.trim() ? JSON.parse(text) : undefined;
  }

  delete(kind: string, name: string): Promise<string> {
    return this.run(['delete', kind, name, '--ignore-not-found', '--cascade=background', '--timeout=300s'], { timeoutSeconds: 330 });
  }

  /** The groups and versions that the cluster serves. */
  async apiVersions(): Promise<string[]> {
    return (await this.run(['api-versions'])).split('\n');
  }
}
