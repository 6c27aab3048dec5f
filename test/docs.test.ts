import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';

const ROOT = path.join(__dirname, '..');
const PROPS_FILES = ['cluster/props.ts', 'cluster/pool-props.ts', 'kubevirt/props.ts', 'libvirt/props.ts'];

const props = PROPS_FILES.flatMap(file => ts.createSourceFile(file, fs.readFileSync(path.join(ROOT, 'lib', file), 'utf8'), ts.ScriptTarget.Latest, true)
  .statements.filter(ts.isInterfaceDeclaration)
  .flatMap(({ name, members }) => members.map(member => ({ owner: name.text, name: member.name!.getText(), member }))));

test('every prop is documented, and every optional one with its default', () => {
  expect(props.length).toBeGreaterThan(50);
  const lacking = props.filter(({ member }) => {
    const [comment] = ts.getJSDocCommentsAndTags(member);
    return !comment?.comment || Boolean(member.questionToken) !== ts.getJSDocTags(member).some(tag => tag.tagName.text === 'default');
  });
  expect(lacking.map(({ owner, name }) => `${owner}.${name}`)).toEqual([]);
});

test('the manual names every prop of the cluster, its pools and the platforms', () => {
  const manual = fs.readdirSync(path.join(ROOT, 'docs')).map(name => fs.readFileSync(path.join(ROOT, 'docs', name), 'utf8')).join();
  const named = props.filter(({ owner }) => /Props$|^NodeOptions$/.test(owner));
  expect(named.map(({ name }) => name).filter(name => !manual.includes(`\`${name}\``))).toEqual([]);
});
