import fs from 'node:fs';

/** "virt-cluster deploy" sets this variable for the synth and for Terraform, because it takes the next steps itself. */
export const DEPLOYING_VARIABLE = 'VIRT_CLUSTER_DEPLOYING';

export function isRunByDeploy(): boolean {
  return Boolean(process.env[DEPLOYING_VARIABLE]);
}

/** When the command runs the app, this names a file to which each cluster adds a line with its asset folder. */
export const FOLDER_LIST_VARIABLE = 'VIRT_CLUSTER_FOLDER_LIST';

export function tellCommandOf(assetFolder: string): void {
  const list = process.env[FOLDER_LIST_VARIABLE];
  if (list) fs.appendFileSync(list, `${fs.realpathSync(assetFolder)}\n`);
}
