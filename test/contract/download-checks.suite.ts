import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import path from 'node:path';
import { DebianNode } from './debian-node';
import { Registry } from '../support/registry';
import { certified, Servers } from '../support/servers';

const LOGIN = { username: 'ann', password: 'p:"a s/$' };
const [RIGHT, WRONG] = [LOGIN.password, 'wrong'].map(password => Buffer.from(`ann:${password}`).toString('base64'));

const servers = new Servers();
afterEach(() => servers.stop());

test('a node tells a login, a CA, a mirror or a proxy that is wrong from a server that it cannot reach', async () => {
  const { ca, tls } = await certified('127.0.0.1');
  servers.listen(https.createServer(tls, new Registry({ login: LOGIN, usesTokens: true }).serve), 5000);
  servers.listen(http.createServer(new Registry({ login: LOGIN }).serve), 5001);
  for (const status of [403, 407]) servers.listen(http.createServer().on('connect', (_, socket) => socket.end(`HTTP/1.1 ${status} No\r\n\r\n`)), 3000 + status);
  servers.listen(http.createServer(({ url }, answer) => answer.writeHead(url === '/release/v1.34.3/bin/linux/amd64/kubelet' ? 200 : 404).end()), 5003);
  const node = await DebianNode.create();
  node.write('/ca.crt', ca);
  node.write('/downloads.sh', fs.readFileSync(path.join(__dirname, '../../lib/node/sync/downloads.sh')));
  const [tokens, basic, off] = ['https://127.0.0.1:5000/v2/', 'http://127.0.0.1:5001/v2/', 'https://127.0.0.1:5002/v2/'];
  const passing = [
    `accepts_login ${tokens} /ca.crt ${RIGHT}`, `accepts_login ${basic} '' ${RIGHT}`, `accepts_login ${off} '' ${WRONG}`,
    `is_trusted ${tokens} /ca.crt`, `is_trusted ${off} ''`, `answers ${tokens} /ca.crt`, 'https_proxy=127.0.0.1:3403 proxy_answers',
    'KUBERNETES_MIRROR=http://127.0.0.1:5003 has_kubernetes',
  ];
  const failing = [
    `accepts_login ${tokens} /ca.crt ${WRONG}`, `accepts_login ${basic} '' ${WRONG}`, `is_trusted ${tokens} ''`, `answers ${off}`,
    'https_proxy=127.0.0.1:3407 proxy_answers', 'https_proxy=127.0.0.1:5002 proxy_answers', 'KUBERNETES_MIRROR=http://127.0.0.1:5003/other has_kubernetes',
  ];
  const script = '. /opt/virt-cluster/lib/common.sh; . /opt/virt-cluster/lib/install.sh; . /downloads.sh; PREPARED=/tmp; run_checks "$@"';
  const { stdout } = await node.attempt('bash', '-c', script, 'checks', ...passing, ...failing);
  expect(stdout.trim().split('\n').sort()).toEqual(passing.sort());
});
