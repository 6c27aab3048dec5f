import { ChildProcess, fork } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { run, stop } from './process';
import { certified } from './servers';
import { temporaryFolder } from './synth';
import { CACHE } from './tools';

const PORT = 9443;
/** Nothing listens there. The login reads its code from the redirect. */
const CALLBACK = 'https://client.invalid/callback';

/** A real OpenID Connect issuer with the clients "kubernetes" and "other". */
export class Issuer {
  readonly url: string;
  ca = '';
  private process?: ChildProcess;

  constructor(private readonly host: string, private readonly address = host) {
    this.url = `https://${host}:${PORT}`;
  }

  async start() {
    const { ca, tls } = await certified(this.host);
    const library = path.join(CACHE, 'oidc-provider/node_modules/oidc-provider/lib/index.js');
    const clients = ['kubernetes', 'other'].map(id => ({ client_id: id, redirect_uris: [CALLBACK], token_endpoint_auth_method: 'none' }));
    const env = { ISSUER: JSON.stringify({ library, url: this.url, address: this.address, tls, clients }) };
    this.ca = ca;
    this.process = fork(path.join(__dirname, 'oidc-issuer.mjs'), { env, execArgv: [], stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
    await once(this.process, 'message', { signal: AbortSignal.timeout(60_000) })
      .catch(() => Promise.reject(new Error('The issuer has not started within a minute')));
  }

  async stop() {
    if (this.process) await stop(this.process);
  }

  /** Goes through the authorization code flow as a browser and kubelogin would, and gives the ID token. */
  async logIn(user: string, client = 'kubernetes'): Promise<string> {
    const cwd = temporaryFolder();
    fs.writeFileSync(path.join(cwd, 'ca.crt'), this.ca);
    const curl = (...args: string[]) => run(['curl', '--fail-with-body', '--silent', '--show-error', '--noproxy', '*', '--cacert', 'ca.crt',
      '--connect-to', `::${this.address}:`, '--cookie', 'jar', '--cookie-jar', 'jar', ...args], { cwd });
    const form = (fields: Record<string, string>) => ['--data', String(new URLSearchParams(fields))];
    const redirectOf = (...args: string[]) => curl('--output', 'page', '--write-out', '%{redirect_url}', ...args);

    const verifier = randomBytes(32).toString('base64url');
    const challenge = { code_challenge: createHash('sha256').update(verifier).digest('base64url'), code_challenge_method: 'S256' };
    const common = { client_id: client, redirect_uri: CALLBACK };
    let location = await redirectOf('--get', ...form({ ...common, ...challenge, response_type: 'code', scope: 'openid' }), `${this.url}/auth`);
    for (const prompt of ['login', 'consent']) {
      location = await redirectOf(await redirectOf(...form({ prompt, login: user, password: 'any' }), location));
    }
    const code = new URL(location).searchParams.get('code')!;
    return JSON.parse(await curl(...form({ ...common, grant_type: 'authorization_code', code, code_verifier: verifier }), `${this.url}/token`)).id_token;
  }
}
