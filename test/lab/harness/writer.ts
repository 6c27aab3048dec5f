import https from 'node:https';
import { Client } from './client';
import { eventually, sleep } from '../../support/process';
import { Project, yamlDocuments } from '../../support/synth';

const PAUSE_MS = 250;
const TIMEOUT_MS = 1500;
/** Bounds the loop, should a test hang. */
const MOST_WRITES = 100_000;

/** Writes numbered objects, one at a time and each on a new connection, and remembers which the API acknowledged. */
export class Writer {
  readonly acknowledged: { name: string; sentAt: number; at: number }[] = [];
  /** Why the other writes failed: a status, or an error's code. */
  readonly failed: { reason: string; sentAt: number; at: number }[] = [];
  private stopped = false;
  private readonly loop: Promise<void>;
  private access?: { kubeconfig: string; server: string; tls: https.RequestOptions };

  constructor(private readonly project: Project) {
    this.loop = this.keepWriting();
  }

  /** Waits until writes that are sent from now on succeed, ten in a row, and gives the seconds until the first of those did. */
  async resumes() {
    const from = Date.now();
    const streak = () => this.acknowledged.filter(({ sentAt }) => sentAt >= Math.max(from, this.failed.at(-1)?.at ?? 0));
    const [first] = await eventually('writes to be acknowledged', () => streak().length >= 10 ? streak() : undefined, 300, 100) ?? [];
    return (first.at - from) / 1000;
  }

  async stop() {
    this.stopped = true;
    await this.loop;
  }

  async expectNothingLost(client: Client) {
    await this.resumes();
    await this.stop();
    const stored = new Set((await eventually('the list of writes', () => client.get('configmaps'))).items.map(({ metadata }) => metadata.name));
    expect(this.acknowledged.filter(({ name }) => !stored.has(name))).toEqual([]);
  }

  private async keepWriting() {
    for (let number = 0; number < MOST_WRITES && !this.stopped; number++) {
      const [name, sentAt] = [`write-${number}`, Date.now()];
      const outcome = await this.write(name);
      if (outcome === '201') this.acknowledged.push({ name, sentAt, at: Date.now() });
      else this.failed.push({ reason: outcome, sentAt, at: Date.now() });
      await sleep(PAUSE_MS);
    }
  }

  /** Follows the kubeconfig, which a rotation replaces. */
  private currentAccess() {
    const kubeconfig = this.project.asset('kubeconfig');
    if (this.access?.kubeconfig === kubeconfig) return this.access;
    const [{ clusters: [{ cluster }], users: [{ user }] }] = yamlDocuments(kubeconfig);
    const [ca, cert, key] = [cluster['certificate-authority-data'], user['client-certificate-data'],
      user['client-key-data']].map(data => Buffer.from(data, 'base64'));
    return this.access = { kubeconfig, server: cluster.server, tls: { ca, cert, key, servername: cluster['tls-server-name'], agent: false } };
  }

  private write(name: string) {
    const { server, tls } = this.currentAccess();
    const options = { ...tls, method: 'POST', headers: { 'Content-Type': 'application/json' }, signal: AbortSignal.timeout(TIMEOUT_MS) };
    return new Promise<string>(resolve => {
      https.request(`${server}/api/v1/namespaces/default/configmaps`, options, answer => resolve(String(answer.on('error', () => {}).resume().statusCode)))
        .on('error', (error: NodeJS.ErrnoException) => resolve(error.code ?? error.message))
        .end(JSON.stringify({ metadata: { name } }));
    });
  }
}
