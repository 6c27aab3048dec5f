import fs from 'node:fs';
import path from 'node:path';
import { standIns } from './programs';
import { POOL_LABEL } from '../../lib/description/labels';
import { synthesized } from '../support/synth';
import { ClusterClient } from 'cdk-virt-cluster/client';

const KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ann';

test('under Cluster API, diff shows a new SSH key and sync writes it on the running machine', async () => {
  const project = synthesized('cluster-api', { cni: 'none', sshAuthorizedKeys: [KEY] });
  const client = new ClusterClient({ assets: project.assets, via: 'port-forward' });
  const vm = { metadata: { name: 'machine-a', labels: { [POOL_LABEL]: 'controllers' } }, spec: {}, status: { printableStatus: 'Running' } };
  const folder = standIns({
    kubectl: `echo '${JSON.stringify({ items: [vm] })}'`,
    ssh: `case \${*: -1} in
      replace_keys*) cat >"$HERE/keys" ;;
      *kubectl*json) [[ $* == *--filename* ]] || echo '{"items":[]}' ;;
      *report_text*) calls=\${calls//\\/etc\\/ssh\\/virt-cluster\\/debian/$HERE/keys}; run | sed "s,$HERE/keys,/etc/ssh/virt-cluster/debian,g" ;;
      *hold_lock*) echo held; while read -r; do echo held; done ;;
    esac`,
  });
  const own = `${project.asset('ssh/id_ed25519.pub').trim()} virt-cluster`;
  fs.writeFileSync(path.join(folder, 'keys'), `${own}\n`, { mode: 0o644 });
  expect((await client.diff({ skipPlatform: true })).differences)
    .toMatchObject([{ prop: 'sshAuthorizedKeys', nodes: ['machine-a'], to: expect.stringMatching(/ ann$/) }]);
  expect((await client.sync({ skipPlatform: true })).remaining).toMatchObject({ differences: [], skipped: [] });
  expect(fs.readFileSync(path.join(folder, 'keys'), 'utf8').trim().split('\n').sort()).toEqual([KEY, own].sort());
});
