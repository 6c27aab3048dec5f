import { run, RunOptions } from '../../client/process';

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    resourceVersion?: string;
  };
}

/** Talks to one namespace of one cluster. It runs the system's kubectl, because that knows every way to log in. */
export class Kubectl {
  constructor(readonly namespace: string, private readonly kubeconfig?: string, private readonly context?: string) {}

  /** The same cluster and user, in another namespace. */
  inNamespace(namespace: string): Kubectl {
    return new Kubectl(namespace, this.kubeconfig, this.context);
  }

  run(args: string[], options?: RunOptions): Promise<string> {
    return this.runInAnyNamespace([`--namespace=${this.namespace}`, ...args], options);
  }

  /** For objects that name their own namespaces. With `--namespace`, kubectl refuses those of any other. */
  runInAnyNamespace(args: string[], options?: RunOptions): Promise<string> {
    const flags = [
      ...this.kubeconfig ? [`--kubeconfig=${this.kubeconfig}`] : [],
      ...this.context ? [`--context=${this.context}`] : [],
    ];
    return run('kubectl', [...flags, ...args], options);
  }

  async list<T = object>(...args: string[]): Promise<(KubeObject & T)[]> {
    return JSON.parse(await this.run(['get', ...args, '--output=json'])).items;
  }

  /** Undefined if there is no such object. */
  async get<T = object>(kind: string, name: string): Promise<(KubeObject & T) | undefined> {
    const text = await this.run(['get', kind, name, '--ignore-not-found', '--output=json']);
    return text.trim() ? JSON.parse(text) : undefined;
  }

  /** Waits until the object is gone, but not for the objects that it owns. */
  delete(kind: string, name: string): Promise<string> {
    const args = ['delete', kind, name, '--ignore-not-found', '--cascade=background', '--timeout=300s'];
    return this.run(args, { timeoutSeconds: 330 });
  }

  /** The API groups and versions that the cluster serves, such as `kubevirt.io/v1`. */
  async apiVersions(): Promise<string[]> {
    return (await this.run(['api-versions'])).split('\n');
  }
}
