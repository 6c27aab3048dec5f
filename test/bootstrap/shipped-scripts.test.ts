import { execFileSync } from 'node:child_process';
import { nodeSource, scriptFiles } from '../../lib/bootstrap/model/scripts';

const KINDS = ['node', 'machine', 'approver', 'installer', 'additions', 'bucket', 'hardened', 'bastion'] as const;

/** What bash makes of a script, which has no comments and keeps every string and here-document. */
function parsed(script: string) {
  return execFileSync('bash', { input: `whole() {\n${script}\n}\ndeclare -f whole`, encoding: 'utf8' });
}

test('a script means the same on the node, where it has no lines of comment', () => {
  const scripts = new Map(KINDS.flatMap(scriptFiles).flatMap(({ path, content }) => {
    const [, name] = /^\/opt\/virt-cluster\/(.*)(?<!\.conf)$/.exec(path) ?? [];
    return name ? [[name, content]] : [];
  }));
  expect(scripts.get('bootstrap')).toMatch(/^#!\/bin\/bash\nset /);
  for (const [name, content] of scripts) expect([name, parsed(content)]).toEqual([name, parsed(nodeSource(name))]);
});
