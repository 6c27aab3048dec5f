import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import type { Lab } from './lab';

/** Stands in for virsh, as far as the node operations need it. The deploy suite holds those against the real one. */
export class VirshStandIn {
  readonly env: Record<string, string>;
  private readonly server = http.createServer(async (request, response) => {
    const args = Buffer.concat(await request.toArray()).toString().trim().split('\n').slice(3);
    await this.answer(args).then(text => response.end(text), error => response.writeHead(500).end(error.message));
  });

  constructor(folder: string, private readonly lab: Lab) {
    const socket = path.join(folder, 'virsh.socket');
    fs.writeFileSync(path.join(folder, 'virsh'), `#!/bin/sh\nprintf '%s\\n' "$@" | curl -sS --fail-with-body --unix-socket ${socket} --data-binary @- http://lab/\n`, { mode: 0o755 });
    this.server.listen(socket).unref();
    this.env = { PATH: `${folder}:${process.env.PATH}` };
  }

  stop() {
    this.server.close();
  }

  private async answer([action, ...args]: string[]) {
    const { lab } = this;
    const prefix = `${lab.project.record.infraId}-`;
    const name = args.find(arg => arg.startsWith(prefix))?.slice(prefix.length).replace('.qcow2', '') ?? '';
    const lines = (line: (node: string) => string) => lab.vmNames.map(node => `${line(node)}\n`).join('');
    switch (action) {
      case 'list': return lines(node => ` - ${prefix}${node} ${lab.node(node).running ? 'running' : 'shut off'}`);
      case 'vol-list': return lines(node => ` ${prefix}${node}.qcow2 /pool`);
      case 'shutdown': case 'destroy': return lab.kill([name]);
      case 'start': return lab.start([name]);
      case 'vol-delete': return lab.node(name).wipe();
      case 'undefine': return '';
      default: throw new Error(`The lab's virsh has no ${action}`);
    }
  }
}
