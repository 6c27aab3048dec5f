import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Virsh } from '../../lib/platforms/libvirt/driver/virsh';
import { terraformProgram } from '../../lib/platforms/libvirt/terraform-program';
import { providerSocket, uriFault, virshUri } from '../../lib/platforms/libvirt/uri';
import { synthesized, temporaryFolder } from '../support/synth';

const SOCKET = '/var/run/libvirt/libvirt-sock';
const environment = process.env;
afterEach(() => { process.env = environment; });

test.each([
  ['qemu:///system', 'qemu:///system', SOCKET],
  ['qemu:///system?socket=/run/a+b', 'qemu:///system?socket=%2Frun%2Fa%20b', '/run/a b'],
  ['qemu:///system?name=lxc:///system&mode=direct', 'qemu:///system', SOCKET],
  ['qemu://me@host:2222/system', 'qemu+ssh://me@host:2222/system', SOCKET],
  ['qemu+ssh://[fd00::1]/system?known_hosts_verify=ignore',
    'qemu+ssh://[fd00::1]/system?known_hosts_verify=ignore&no_verify=1', SOCKET],
  ['qemu+sshcmd://host/system', 'qemu+ssh://host/system', undefined],
  ['qemu+sshcmd://host/system?socket=s', 'qemu+ssh://host/system?socket=s&proxy=auto', undefined],
  ['qemu+tls://host:1/system?no_verify', 'qemu+tls://host:1/system?no_verify=1', undefined],
])('what the provider reaches at %s, virsh reaches at %s', (uri, forVirsh, socket) => {
  expect([uriFault(uri), virshUri(uri), providerSocket(uri)]).toEqual([undefined, forVirsh, socket]);
});

test('virsh and ssh get the key and the port that the provider uses', () => {
  process.env = { ...environment, KEY: 'lab' };
  const virsh = new Virsh({ uri: 'qemu://me@host:2222/system?keyfile=~/${KEY}/$KEY', storageFolder: '/' });
  const key = `${os.homedir()}/lab/lab`;
  expect(new URL(virsh.uri).searchParams.get('keyfile')).toBe(key);
  expect(virsh.jump).toEqual(['-p', '2222', '-i', key, '-l', 'me', '--', 'host']);
});

test.each([
  [[], '', 'terraform'],
  [['tofu'], '', 'tofu'],
  [['tofu', 'terraform'], '', 'terraform'],
  [['tofu', 'terraform'], 'tofu', 'tofu'],
])('with %j installed and TERRAFORM_BINARY_NAME=%s, the program is %s', (installed, variable, program) => {
  const PATH = temporaryFolder();
  installed.forEach(name => fs.writeFileSync(path.join(PATH, name), ''));
  process.env = { ...environment, PATH, TERRAFORM_BINARY_NAME: variable };
  expect(terraformProgram()).toBe(program);
});

test('synth prints steps for OpenTofu to its users, and its output names neither program', () => {
  process.env = { ...environment, TERRAFORM_BINARY_NAME: 'tofu' };
  const project = synthesized('libvirt', { controllers: { count: 2 } });
  expect(project.printed).toContain('tofu -chdir=cdktf.out/stacks/main apply');
  expect(project.printed).not.toContain('terraform');
  expect(JSON.stringify(project.terraform)).not.toMatch(/(terraform|tofu) /);
});
