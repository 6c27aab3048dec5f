/*
 * The Terraform provider reads a connection URI with code of its own, which differs from libvirt's. The provider's
 * reading decides where the VMs are, so the URI is translated for virsh.
 */

import os from 'node:os';

/** The socket of the single daemon, libvirtd. With modular daemons, virtproxyd serves it. */
const LEGACY_SOCKET = '/var/run/libvirt/libvirt-sock';
const TRANSPORTS = ['sshcmd', 'ssh', 'tls', 'tcp'];
/** libvirt takes these to choose another daemon, and the provider ignores them. */
const IGNORED_BY_PROVIDER = ['name', 'mode'];
/** Those that the provider or libvirt reads. None of them takes a secret. */
const PARAMETERS = [
  ...IGNORED_BY_PROVIDER, 'argv', 'auth', 'authfile', 'command', 'keyfile', 'known_hosts', 'known_hosts_verify',
  'knownhosts', 'netcat', 'no_tty', 'no_verify', 'pkipath', 'proxy', 'socket', 'sshauth', 'tls_priority',
];

/** How the provider connects. It takes a host with no transport for SSH, where libvirt would use TLS. */
function transportOf({ protocol, hostname }: URL): string {
  return /\+(.*):/.exec(protocol)?.[1] ?? (hostname ? 'ssh' : 'local');
}

/** Why the provider and virsh cannot both use this URI, as a remedy. Undefined if they can. */
export function uriFault(uri: string): string | undefined {
  if (!/^qemu(\+[a-z0-9]+)?:\/\/([^\s/-][^\s/]*)?\/\S+$/.test(uri) || !URL.canParse(uri)) {
    return 'give a QEMU connection, such as "qemu:///system" or "qemu+sshcmd://me@host/system"';
  }
  const url = new URL(uri);
  const transport = /\+(.*):/.exec(url.protocol)?.[1];
  if (url.pathname === '/session') return 'a session daemon cannot create a network, so end it with /system';
  if (url.pathname !== '/system') return 'give /system as its path';
  if (url.password) {
    return 'Terraform\'s files and state would hold the password, and virsh cannot use it, so leave it out and log in '
      + 'with a key: run "ssh-copy-id USER@HOST", and give "qemu+sshcmd://USER@HOST/system"';
  }
  if (url.hash || [...url.searchParams.keys()].some(name => !PARAMETERS.includes(name))) {
    return `the URI is public, so give it no parameters but these: ${PARAMETERS.join(', ')}`;
  }
  if (transport && !TRANSPORTS.includes(transport)) {
    return `the Terraform provider has no transport "${transport}", so use "qemu:///system" for this machine, `
      + `or one of: ${TRANSPORTS.map(name => `qemu+${name}`).join(', ')}`;
  }
  if (transport && transport !== 'sshcmd' && !url.hostname) return 'name the host, or use "qemu:///system"';
  return undefined;
}

/** The SSH key that the URI names, with `~` and environment variables expanded as the provider does. */
export function keyFileOf(uri: string): string | undefined {
  return new URL(uri).searchParams.get('keyfile')
    ?.replace(/\$(?:\{(\w+)\}|(\w+))/g, (_, braced, bare) => process.env[braced ?? bare] ?? '')
    .replace(/^~/, () => os.homedir()) || undefined;
}

/** The URI with which virsh reaches the daemon that the provider reaches with the given one. */
export function virshUri(uri: string): string {
  const url = new URL(uri);
  const transport = transportOf(url);
  const isSsh = transport.startsWith('ssh');
  const query = new Map(url.searchParams);
  IGNORED_BY_PROVIDER.forEach(name => query.delete(name));
  const keyFile = keyFileOf(uri);
  if (keyFile) query.set('keyfile', keyFile);
  // For the provider any value turns the check off, even 0.
  if (query.has('no_verify') || (isSsh && query.get('known_hosts_verify') === 'ignore')) query.set('no_verify', '1');
  // The provider prefers virt-ssh-helper even when a socket is given.
  if (transport === 'sshcmd' && query.has('socket') && !query.has('proxy')) query.set('proxy', 'auto');
  if (isSsh) url.protocol = 'qemu+ssh:';
  // virsh ignores it, and every user of this machine could read it in the list of processes.
  url.password = '';
  // URLSearchParams would write a space as "+", which libvirt does not decode.
  url.search = [...query].map(pair => pair.map(encodeURIComponent).join('=')).join('&');
  return url.href;
}

/**
 * The socket on the host that the provider opens by its path, while virsh finds a modular daemon's own.
 * Undefined if both come in the same way.
 */
export function providerSocket(uri: string): string | undefined {
  const url = new URL(uri);
  return ['local', 'ssh'].includes(transportOf(url)) ? url.searchParams.get('socket') || LEGACY_SOCKET : undefined;
}
