import fs from 'node:fs';
import path from 'node:path';

const LIB = path.join(__dirname, '../../lib');
const FILES = fs.readdirSync(LIB, { recursive: true, encoding: 'utf8' }).filter(name => name.endsWith('.ts'));
const sourceOf = (file: string) => fs.readFileSync(path.join(LIB, file), 'utf8');

/** Imports of types count too. */
function importsOf(file: string) {
  return [...sourceOf(file).matchAll(/ from '(\.[^']*)';$/gm)]
    .map(([, target]) => path.join(path.dirname(file), target))
    .flatMap(target => [`${target}.ts`, `${target}/index.ts`].filter(name => FILES.includes(name)));
}

/** Where the paths of two files part: two files of one folder, two of its folders, or one of each. */
function siblings(from: string, to: string) {
  const parts = [from, to].map(file => file.split('/'));
  const depth = parts[0].findIndex((name, index) => name !== parts[1][index]);
  return parts.map(names => names.slice(0, depth + 1).join('/'));
}

test('no file and no folder imports itself through others', () => {
  const edges = FILES.flatMap(file => importsOf(file).map(target => siblings(file, target)));
  const cycles: string[] = [];
  const finished = new Set<string>();
  const visit = (name: string, trail: string[]) => {
    if (trail.includes(name)) cycles.push([...trail.slice(trail.indexOf(name)), name].join(' > '));
    else if (!finished.has(name)) edges.filter(([from]) => from === name).forEach(([, next]) => visit(next, [...trail, name]));
    finished.add(name);
  };
  edges.forEach(([from]) => visit(from, []));
  expect([...new Set(cycles)]).toEqual([]);
});

test('the command knows the platforms only through the list of drivers', () => {
  const knowing = FILES.filter(file => /^(client|cli|description|operations)\//.test(file)).filter(file =>
    importsOf(file).some(target => target.startsWith('platforms/')) || /platform\.kind [!=]==/.test(sourceOf(file)));
  // The index exports the released types of the platforms' descriptions.
  expect(knowing.sort()).toEqual(['client/drivers.ts', 'client/index.ts']);
});
