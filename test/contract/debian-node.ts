import fs from 'node:fs';
import path from 'node:path';
import { scriptCalling } from '../../lib/operations/session/node-scripts';
import { attempt, shell } from '../support/process';
import { seedOf } from '../support/seed';
import { synthesized, temporaryFolder } from '../support/synth';
import { CACHE } from '../support/tools';

/** Debian 13 with a controller's files on it. What a test writes there goes to a layer of its own. */
export class DebianNode {
  static async create(description = {}, files = seedOf(synthesized('libvirt', description), 'controller-0').files) {
    const node = new DebianNode(temporaryFolder());
    await shell(`cd "$1"; mount -t tmpfs scratch .; cd "$1"; mkdir upper work root
      mount -t overlay overlay -o "lowerdir=$2/stock,upperdir=upper,workdir=work" root
      mount --rbind /dev root/dev; mount -t proc proc root/proc`, node.folder, CACHE);
    for (const [name, content] of Object.entries(files)) {
      node.write(name, content);
    }
    // sync would flush every disk of this machine.
    node.write('/opt/bin/sync', '');
    nodes.push(node);
    return node;
  }

  private constructor(readonly folder: string) {}

  path(onNode: string) {
    return path.join(this.folder, 'root', onNode);
  }

  write(onNode: string, content: string | Buffer) {
    fs.mkdirSync(path.dirname(this.path(onNode)), { recursive: true });
    fs.rmSync(this.path(onNode), { force: true });
    fs.writeFileSync(this.path(onNode), content, { mode: 0o755 });
  }

  read(onNode: string) {
    return fs.readFileSync(this.path(onNode), 'utf8');
  }

  attempt(...command: string[]) {
    return attempt(['chroot', this.path(''), ...command], { env: { TMPDIR: '/tmp', LC_ALL: 'C' } });
  }

  /** Runs shell code that can call the functions that the command sends. */
  call(code: string) {
    return this.attempt('bash', '-c', scriptCalling('operate.sh', ['eval', code]));
  }

  /** Publishes a folder of /tmp as an archive in /mirror, with a checksum file beside it. */
  publish(folder: string, archive: string, checksums: string) {
    return shell(`mkdir -p "$(dirname "$3")"; cd "$(dirname "$3")"; tar -C "$1" -czf "$3" "$2"
      sha256sum "$(basename "$3")" >"$4"`, this.path('/tmp'), folder, this.path(`/mirror/${archive}`), checksums);
  }
}

const nodes: DebianNode[] = [];
afterEach(async () => {
  for (const { folder } of nodes.splice(0)) await shell('mount --make-rprivate "$1"; umount --lazy "$1"', folder);
});
