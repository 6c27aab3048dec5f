import { NodeFile } from '../../cluster/props/pools';
import { CONFIG } from '../../description/node-paths';

export function publicFile(name: string, content: string): NodeFile {
  return { path: `${CONFIG}/${name}`, content };
}

export function privateFile(name: string, content: string): NodeFile {
  return { ...publicFile(name, content), mode: '0600' };
}

/** Renders a file only if it differs from the last one at its path. Most are the same on all nodes. */
export function perFile<T>(render: (file: NodeFile) => T): (file: NodeFile) => T {
  const latest = new Map<string, { file: NodeFile; rendered: T }>();
  return file => {
    const known = latest.get(file.path);
    const isSame = known?.file.content === file.content && known.file.mode === file.mode;
    if (!isSame) latest.set(file.path, { file, rendered: render(file) });
    return latest.get(file.path)!.rendered;
  };
}
