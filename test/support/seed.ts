import fs from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Project, yamlDocuments } from './synth';

const SECTOR = 2048;

/** The files of an ISO image under their Joliet names. The contract tests read the same images with real programs. */
export function readIso(image: Buffer) {
  const files: Record<string, string> = {};
  let offset = image.readUInt32LE(17 * SECTOR + 158) * SECTOR;
  for (; image[offset] > 0; offset += image[offset]) {
    if (image[offset + 25] !== 0) continue;
    const name = Buffer.from(image.subarray(offset + 33, offset + 33 + image[offset + 32])).swap16().toString('utf16le');
    const start = image.readUInt32LE(offset + 2) * SECTOR;
    files[name] = image.toString('utf8', start, start + image.readUInt32LE(offset + 10));
  }
  return files;
}

/** What the platform hands the node, by NoCloud's file names. Ignition's configuration is the `user-data`. */
export function rawSeed(project: Project, node: string): Record<string, string> {
  if (project.platform === 'libvirt') {
    const file = path.join(project.assets, `seeds/${node}`);
    return fs.existsSync(`${file}.ign`) ? { 'user-data': fs.readFileSync(`${file}.ign`, 'utf8') } : readIso(fs.readFileSync(`${file}.iso`));
  }
  const { data } = project.secrets.find(({ metadata }) => metadata.labels['cdk-virt-cluster.io/node'] === node);
  const isCompressed = data.userdata.startsWith('H4sI');
  return {
    'user-data': isCompressed ? unzipped(data.userdata) : Buffer.from(data.userdata, 'base64').toString(),
    'network-config': Buffer.from(data.networkdata ?? '', 'base64').toString(),
  };
}

export function unzipped(base64: string) {
  return gunzipSync(Buffer.from(base64.replace(/^data:;base64,/, ''), 'base64')).toString();
}

function ignitionContent({ source }: { source: string }) {
  return source.startsWith('data:,') ? decodeURIComponent(source.slice('data:,'.length)) : unzipped(source);
}

/** A seed for a secret store is two packed configurations: the scripts, and the rest. */
function unpacked(outermost: any) {
  if (!outermost.ignition || outermost.storage) return outermost;
  const [scripts, rest] = outermost.ignition.config.merge;
  const config = JSON.parse(unzipped(JSON.parse(atob(rest.source.split(',')[1])).ignition.config.replace.source));
  config.storage.files.push(...JSON.parse(unzipped(scripts.source)).storage.files);
  return config;
}

export function seedOf(project: Project, node: string) {
  const seed = rawSeed(project, node);
  const config = unpacked(yamlDocuments(seed['user-data'])[0]);
  const files: Record<string, string> = Object.fromEntries(config.ignition
    ? config.storage.files.map(({ path: name, contents }) => [name, ignitionContent(contents)])
    : config.write_files.map(({ path: name, content, encoding }) => [name, encoding ? unzipped(content) : content]));
  const documents = (name: string) => yamlDocuments(files[`/etc/virt-cluster/${name}`] ?? '');
  return {
    config,
    files,
    documents,
    nics: yamlDocuments(seed['network-config'] ?? '')[0]?.ethernets,
    /** kubeadm's documents, by kind. */
    kubeadm: Object.fromEntries([...documents('kubeadm-init.yaml'), ...documents('kubeadm-join.yaml')].map(document => [document.kind, document])),
    /** The node's data, with its quotes left on. */
    env: Object.fromEntries(files['/etc/virt-cluster/node.env'].trim().split('\n').map(line => line.split(/=(.*)/, 2))),
  };
}

export function flagsOf(extraArgs: { name: string; value: string }[] = []) {
  return Object.fromEntries(extraArgs.map(({ name, value }) => [name, value]));
}
