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

test('no file imports itself through others', () => {
  const cycles: string[] = [];
  const finished = new Set<string>();
  const visit = (file: string, trail: string[]) => {
    if (trail.includes(file)) cycles.push([...trail.slice(trail.indexOf(file)), file].join(' > '));
    else if (!finished.has(file)) importsOf(file).forEach(next => visit(next, [...trail, file]));
    finished.add(file);
  };
  FILES.forEach(file => visit(file, []));
  expect(cycles).toEqual([]);
});

test('the command knows the platforms only through the list of drivers', () => {
  const knowing = FILES.filter(file => /^(client|cli|description|operations)\//.test(file)).filter(file =>
    importsOf(file).some(target => target.startsWith('platforms/')) || /platform\.kind [!=]==/.test(sourceOf(file)));
  // The index exports the released types of the platforms' descriptions.
  expect(knowing.sort()).toEqual(['client/drivers.ts', 'client/index.ts']);
});
