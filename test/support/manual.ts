import fs from 'node:fs';
import path from 'node:path';

const ROOT = path.join(__dirname, '../..');

export const PAGES = ['README.md', ...fs.readdirSync(path.join(ROOT, 'docs')).map(name => `docs/${name}`)];

export function snippetsOf(page: string, language: 'ts' | 'sh') {
  return [...fs.readFileSync(path.join(ROOT, page), 'utf8').matchAll(/^```(\w+)\n([^]*?)^```/gm)].filter(match => match[1] === language).map(match => match[2]);
}
