import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { App, TerraformStack } from 'cdktf';
import { Construct } from 'constructs';
import { projectRoot, relativePath, resolvePath } from '../cluster/paths';
import { PlatformContext } from '../cluster/platform';
import { NodeSpec } from '../cluster/pools';
import { SEEDS_FOLDER } from '../identity/asset-folder';

export function seedFile(node: NodeSpec): string {
  return `${SEEDS_FOLDER}/${node.name}.iso`;
}

/** Where Terraform runs for this construct's stack. */
export function workingFolder(scope: Construct): string {
  return path.resolve(App.of(scope).outdir, 'stacks', TerraformStack.of(scope).node.id);
}

/** The paths of files that Terraform reads. They are relative, so that every checkout synthesizes the same output. */
export class Sources {
  /** From the project's root. */
  readonly assetFolder: string;
  private readonly from: string;
  private readonly assets: string;

  constructor({ scope, spec, identity }: PlatformContext) {
    const root = projectRoot();
    // A test's output folder differs from run to run, and its snapshot must not.
    this.from = identity.folder ? workingFolder(scope) : path.join(root, 'cdktf.out/stacks/stack');
    this.assets = identity.folder ?? path.join(root, `clusters/${spec.name}.libvirt`);
    this.assetFolder = relativePath(root, this.assets);
  }

  seed(node: NodeSpec): string {
    return relativePath(this.from, path.join(this.assets, seedFile(node)));
  }

  image({ image: { url } }: NodeSpec): string {
    if (/^https?:\/\//.test(url)) return url;
    if (url.startsWith('file:')) return fileURLToPath(url);
    return path.isAbsolute(url) || url.startsWith('~') ? resolvePath(url) : relativePath(this.from, resolvePath(url));
  }
}
