import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';

/** Writes a program into the folder that has this process answer for it. An error is its failure. */
export function standIn(folder: string, program: string, answer: (args: string[]) => Promise<string | void>) {
  const socket = path.join(folder, `${program}.socket`);
  const ask = `curl -sS --fail-with-body --unix-socket ${socket} --data-binary @- http://lab/`;
  fs.writeFileSync(path.join(folder, program), `#!/bin/sh\nprintf '%s\\n' "$@" | ${ask}\n`, { mode: 0o755 });
  return http.createServer(async (request, response) => {
    const args = Buffer.concat(await request.toArray()).toString().trim().split('\n');
    await answer(args).then(text => response.end(text), error => response.writeHead(500).end(error.message));
  }).listen(socket).unref();
}
