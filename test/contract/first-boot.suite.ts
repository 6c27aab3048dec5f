import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import path from 'node:path';
import { pipeline } from 'node:stream';
import { commonScripts } from '../../lib/bootstrap/model/scripts';
import { inDebianCopy } from '../support/debian';
import { ignite } from '../support/ignition';
import { PUBLIC_KEY } from '../support/keys';
import { run, shell } from '../support/process';
import { rawSeed, seedOf } from '../support/seed';
import { certified, Servers } from '../support/servers';
import { Description, PlatformName, synthesized, temporaryFolder } from '../support/synth';

const servers = new Servers();
afterEach(() => servers.stop());

/** Serves the files by HTTPS under a name that only the proxy on port 3128 can reach. */
async function behindProxy(read: (url: string) => Buffer | string | undefined) {
  const { ca, tls } = await certified('hidden.test');
  servers.listen(https.createServer(tls, (request, response) => {
    const content = read(request.url!);
    response.writeHead(content ? 200 : 404, { 'Content-Length': content?.length ?? 0 }).end(content);
  }), 8443);
  servers.listen(http.createServer().on('connect', (request, socket) => {
    if (request.url !== 'hidden.test:443') return socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    return pipeline(socket, net.connect(8443, '127.0.0.1'), socket, () => {});
  }), 3128);
  return { proxy: { url: 'http://127.0.0.1:3128' }, extraCaCertificates: [ca] };
}

describe('cloud-init', () => {
  /** Runs these modules of the real cloud-init on the seed, each as a process of its own, and then the script. */
  async function afterModules(description: Description, modules: string[], script: string, files = {}) {
    const seed = rawSeed(synthesized('libvirt', description), 'controller-0');
    const runModules = `for name; do cloud-init single --name "$name" --file /seed --frequency always >>/output 2>&1 || cat /output >&2; done; ${script}`;
    const { stdout, stderr } = await inDebianCopy({
      '/seed': seed['user-data'],
      '/etc/cloud/cloud.cfg.d/91_test.cfg': 'datasource_list: [None]\n',
      '/etc/hosts': `127.0.0.1 localhost ${(await run(['uname', '-n'])).trim()}\n`,
      ...files,
    }, runModules, ...modules);
    return stdout + stderr;
  }

  const CAN_LOG_IN = 'runuser -u debian -- sudo -n id -un; getent passwd debian | cut -d: -f7; chage -l debian | grep -c "must be changed"';

  test.each([
    { users: [{ name: 'ops' }] },
    { users: 'ops' },
    { users: { ops: { shell: '/bin/sh' } } },
    { user: { name: 'ops' } },
    { users: [{ name: 'ops' }, { name: 'debian', lock_passwd: false }] },
    { users: ['ops'], password: 'for-the-console' },
  ])('with %j, creates both that user and the one whom the command needs', async cloudInit => {
    expect(await afterModules({ controllers: { cloudInit } }, ['users_groups', 'set_passwords'], `id -un ops; ${CAN_LOG_IN}`))
      .toBe('ops\nroot\n/bin/bash\n0\n');
  });

  test('writes into home folders, and for new owners, after it has made the accounts', async () => {
    const cloudInit = { users: ['ops'], write_files: [{ path: '/etc/of-ops', owner: 'ops:ops' }, { path: '/etc/later' }] };
    expect(await afterModules({ controllers: { cloudInit, files: [{ path: '/home/debian/.vimrc', content: '' }] } },
      ['write_files', 'users_groups', 'write_files_deferred'], 'stat -c %U /home/debian /home/debian/.vimrc /etc/of-ops /etc/later'))
      .toBe('debian\nroot\nops\nroot\n');
  });

  test('keeps what the user\'s files replace, also behind a link, however often the first boot is repeated', async () => {
    const files = ['/etc/nsswitch.conf', '/etc/os-release', '/etc/it\'s new'].map(file => ({ path: file, content: 'ID=mine\n', mode: '0600' }));
    const script = `cat /etc/nsswitch.conf; cd /var/lib/virt-cluster/originals; cmp etc/nsswitch.conf /usr/share/libc-bin/nsswitch.conf
      grep ^ID= usr/lib/os-release; find . -type f -printf '%P %m\\n' | sort`;
    const noFlush = { '/usr/bin/sync': '#!/bin/sh\n' };
    expect(await afterModules({ controllers: { files } },
      ['bootcmd', 'write_files', 'bootcmd'], script, noFlush)).toBe('ID=mine\nID=debian\netc/nsswitch.conf 644\nusr/lib/os-release 644\n');
  });

  test('installs packages from the mirror and the user\'s own source, through the proxy, and leaves apt as it was', async () => {
    const folder = temporaryFolder();
    await shell(`cd "$1"; for name in mirrored own; do
        mkdir -p $name/{src/DEBIAN,dists/trixie/main/binary-amd64}; cd $name; index=main/binary-amd64/Packages
        printf 'Package: %s\\nVersion: 1\\nArchitecture: all\\nMaintainer: none\\nDescription: none\\n' $name >src/DEBIAN/control
        dpkg-deb --build src a.deb
        { cat src/DEBIAN/control; echo "Filename: a.deb"; echo "Size: $(stat -c %s a.deb)"
          echo "SHA256: $(sha256sum <a.deb | cut -c-64)"; } >dists/trixie/$index
        cd dists/trixie; printf 'Codename: trixie\\nDate: %s\\nSHA256:\\n %s %s %s\\n' "$(date -Ru)" \\
          $(sha256sum <$index | cut -c-64) $(stat -c %s $index) $index >Release; cd "$1"
      done`, folder);
    const access = await behindProxy(url => fs.existsSync(folder + url) ? fs.readFileSync(folder + url) : undefined);
    const cloudInit = { packages: ['mirrored', 'own'], apt: { sources: { own: { source: 'deb https://hidden.test/own trixie main' } } } };
    const unsigned = { '/etc/apt/apt.conf.d/unsigned': 'Acquire::AllowInsecureRepositories "true"; APT::Get::AllowUnauthenticated "true";\n' };
    const script = 'dpkg-query -W mirrored own; sh "$(find /var/lib/cloud -name runcmd -type f)" &>/dev/null; apt-config dump | grep -c virt-cluster';
    expect(await afterModules({ ...access, mirrors: { apt: 'https://hidden.test/mirrored' }, controllers: { cloudInit } },
      ['write_files', 'apt_configure', 'runcmd', 'package_update_upgrade_install'], script, unsigned)).toBe('mirrored\t1\nown\t1\n0\n');
  });

  test('unpacks both parts of a seed for a secret store', async () => {
    const project = synthesized('kubevirt', { kubevirt: { externalSecrets: { storeName: 'aws' } } });
    const read = 'import sys, cloudinit.user_data as data; sys.stdout.write(data.convert_string(sys.stdin.buffer.read()).get_payload())';
    const { stdout } = await inDebianCopy({ '/seed': project.secrets[0].data.userdata }, 'base64 -d /seed | python3 -c "$1"', read);
    expect(stdout).toBe(rawSeed(project, 'controller-0')['user-data']);
    expect(stdout).toContain('path: /opt/virt-cluster/bootstrap');
  });

  test('repeats every step until the node has joined, but for a restart', async () => {
    const { bootcmd } = seedOf(synthesized('libvirt'), 'controller-0').config;
    const marks = Object.fromEntries(['runcmd', 'power_state_change'].map(name => [`/var/lib/cloud/instance/sem/config_${name}`, '']));
    const script = 'sync() { :; }; eval "$1"; ls /var/lib/cloud/instance/sem; '
      + 'grep -c \'"id": "cc_power_state_change"\' /usr/lib/python3/dist-packages/cloudinit/config/cc_power_state_change.py';
    expect((await inDebianCopy(marks, script, bootcmd[0])).stdout).toBe('config_power_state_change\n1\n');
  });
});

describe('Ignition', () => {
  async function ignited(ignition: object, description: Description = {}, platform: PlatformName = 'libvirt') {
    const root = temporaryFolder();
    fs.mkdirSync(path.join(root, 'usr'));
    const controllers = { ignition: { ignition: { version: '3.3.0' }, ...ignition } };
    await ignite(root, rawSeed(synthesized(platform, { ...description, image: { os: 'flatcar' }, controllers }), 'controller-0')['user-data']);
    return (file: string) => fs.readFileSync(root + file, 'utf8');
  }

  test('lets the user\'s file replace a generated one, and fetches through the proxy with the extra CA', async () => {
    const files = [
      { path: '/etc/sysctl.d/90-virt-cluster.conf', contents: { source: 'data:,mine' } },
      { path: '/opt/bin/tool', contents: { source: 'https://hidden.test/tool' } },
    ];
    const read = await ignited({ ignition: { version: '3.3.0', timeouts: { httpTotal: 10 } }, storage: { files } }, await behindProxy(() => 'fetched'));
    expect(files.map(file => read(file.path))).toEqual(['mine', 'fetched']);
  });

  test('unpacks a seed for a secret store, with every character of a file and the user\'s own configuration', async () => {
    const content = `${String.fromCharCode(...Array.from({ length: 95 }, (_, index) => 32 + index))}\t%41 \u00e9\u{1f600}\n`;
    const addons = [{ name: 'odd', manifest: `# ${content}apiVersion: example.test/v1\nkind: A\nmetadata: { name: a }\n` }];
    const files = [
      { path: '/etc/sysctl.d/90-virt-cluster.conf', contents: { source: 'data:,mine' } },
      { path: '/opt/bin/tool', contents: { source: 'https://hidden.test/tool' } },
    ];
    const description = { ...await behindProxy(() => 'fetched'), addons, kubevirt: { externalSecrets: { storeName: 'aws' } } };
    const read = await ignited({ ignition: { version: '3.3.0', timeouts: { httpTotal: 10 } }, storage: { files } }, description, 'kubevirt');
    expect(read('/etc/virt-cluster/addons/0001-odd.yaml')).toBe(addons[0].manifest);
    expect(files.map(file => read(file.path))).toEqual(['mine', 'fetched']);
    for (const script of commonScripts('node')) expect(read(script.path)).toBe(script.content);
  });

  test('would have failed on a read-only /usr, as synth says', async () => {
    const file = { path: '/usr/local/bin/tool', contents: { source: 'data:,' } };
    await expect(ignited({ storage: { files: [file] } })).rejects.toThrow(/read-only on Flatcar, so put programs in \/opt\/bin/);
    const root = temporaryFolder();
    fs.mkdirSync(path.join(root, 'usr'));
    await expect(ignite(root, JSON.stringify({ ignition: { version: '3.3.0' }, storage: { files: [file] } }))).rejects.toThrow(/read-only file system/);
  });
});

test('OpenSSH reads a key that was given in the format of PuTTYgen, or with options', async () => {
  const file = path.join(temporaryFolder(), 'key');
  fs.writeFileSync(file, PUBLIC_KEY);
  const sshAuthorizedKeys = [(await run(['ssh-keygen', '-e', '-f', file])).replaceAll('\n', '\r\n'), `from="10.0.0.0/8,a b",no-pty ${PUBLIC_KEY}`];
  const written = seedOf(synthesized('libvirt', { sshAuthorizedKeys }), 'controller-0').files['/etc/ssh/virt-cluster/debian'];
  const fingerprints = async (input: string) => (await run(['ssh-keygen', '-l', '-f', '-'], { input })).match(/SHA256:\S+/g)!;
  const [own] = await fingerprints(PUBLIC_KEY);
  expect((await fingerprints(written)).filter(found => found === own)).toHaveLength(2);
});
