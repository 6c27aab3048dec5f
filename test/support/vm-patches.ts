const spec = (own: object) => ({ spec: { template: { spec: own } } });
const domain = (own: object) => spec({ domain: own });
const disk = (own: object, volume: object = { emptyDisk: { capacity: '1Gi' } }, name = 'extra') =>
  spec({ domain: { devices: { disks: [{ name, ...own }] } }, volumes: [{ name, ...volume }] });
const nic = (own: object, network: object = { multus: { networkName: 'storage-vlan' } }) =>
  spec({ domain: { devices: { interfaces: [{ name: 'extra', ...own }] } }, networks: [{ name: 'extra', ...network }] });
const seed = (source: object) => spec({ volumes: [{ name: 'seed', cloudInitNoCloud: source }] });
const keys = (secretName: string, propagationMethod: object) =>
  spec({ accessCredentials: [{ sshPublicKey: { source: { secret: { secretName } }, propagationMethod } }] });
const template = (own: object) => ({ spec: { dataVolumeTemplates: [{ metadata: { name: 'unused' }, spec: { source: { blank: {} }, ...own } }] } });

/** Patches of a controller's VM that KubeVirt refuses or never starts, each with a part of what synth says. The by-hand suite shows that KubeVirt does. */
export const BAD_PATCHES: [message: string, patch: Record<string, unknown>][] = [
  ['either running or a runStrategy', { spec: { running: true } }],
  ['either running or a runStrategy', { spec: { runStrategy: 'Nonsense' } }],
  ['evictionStrategy is one of', spec({ evictionStrategy: 'Nonsense' })],
  ['every disk needs a volume', domain({ devices: { disks: [{ name: 'extra', disk: { bus: 'virtio' } }] } })],
  ['which are DNS labels', disk({}, undefined, 'Extra_1')],
  ['exactly one source', disk({}, { emptyDisk: { capacity: '1Gi' }, containerDisk: { image: 'a' } })],
  ['a DataVolume template needs', template({ storage: { resources: { requests: { storage: '1Gi' } } } })],
  ['at most 2048 bytes inline', seed({ userData: 'x'.repeat(2049) })],
  ['one source each', seed({ userData: 'x', userDataBase64: 'eA==' })],
  ['one source each', seed({})],
  ['boot orders differ', disk({ bootOrder: 1 })],
  ['no disk is on IDE', disk({ disk: { bus: 'ide' } })],
  ['no CD-ROM on virtio', disk({ cdrom: { bus: 'virtio' } })],
  ['a serial has only', disk({ serial: 'a b' })],
  ['match one to one', spec({ networks: [{ name: 'extra', multus: { networkName: 'storage-vlan' } }] })],
  ['an interface has one binding', nic({ bridge: {}, binding: { name: 'other' } })],
  ['none of slirp', nic({ slirp: {} })],
  ['at most one pod network', nic({ bridge: {} }, { pod: {} })],
  ['at most one pod network', nic({ bridge: {} }, { multus: { networkName: 'storage-vlan', default: true } })],
  ['needs a networkName', nic({ bridge: {} }, { multus: { networkName: '' } })],
  ['masquerade is for the pod network', nic({ masquerade: {} })],
  ['a MAC has 48 bits', nic({ bridge: {}, macAddress: '02:00:00:00:00' })],
  ['ports are TCP or UDP', domain({ devices: { interfaces: [{ name: 'default', bridge: {}, ports: [{ port: 70000 }] }] } })],
  ['hostname and subdomain', spec({ hostname: 'a.b' })],
  ['hostname and subdomain', spec({ subdomain: 'a.b' })],
  ['exactly one handler', spec({ readinessProbe: { tcpSocket: { port: 22 } } })],
  ['dnsPolicy None needs', spec({ dnsPolicy: 'None' })],
  ['it needs memory', domain({ memory: null })],
  ['it needs memory', domain({ resources: { requests: { memory: '4Gi' }, limits: { memory: '2Gi' } } })],
  ['huge pages must divide', domain({ memory: { guest: '2500Mi', hugepages: { pageSize: '1Gi' } } })],
  ['dedicated CPUs are whole', domain({ cpu: { cores: null, dedicatedCpuPlacement: true }, resources: { requests: { cpu: '1500m' } } })],
  ['an instance type leaves no room', { spec: { instancetype: { name: 'u1.large' } } }],
  ['EFI or BIOS', domain({ firmware: { bootloader: { efi: { secureBoot: false }, bios: {} } } })],
  ['needs SMM', domain({ firmware: { bootloader: { efi: {} } } })],
  ['an SSH credential', keys('keys', { qemuGuestAgent: { users: [] } })],
  ['an SSH credential', keys('keys', { configDrive: {} })],
  ['an SSH credential', keys('my.keys', { noCloud: {} })],
];

/** One that uses much of what the rules are about, and keeps them. */
export const GOOD_PATCH = spec({
  terminationGracePeriodSeconds: 120,
  domain: {
    firmware: { bootloader: { efi: {} } },
    features: { smm: { enabled: true } },
    memory: { hugepages: { pageSize: '2Mi' } },
    devices: { disks: [{ name: 'scratch', serial: 'scratch', bootOrder: 2, disk: { bus: 'scsi' } }] },
  },
  volumes: [{ name: 'scratch', emptyDisk: { capacity: '1Gi' } }],
});
