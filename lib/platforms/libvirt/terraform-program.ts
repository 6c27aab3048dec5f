import fs from 'node:fs';
import path from 'node:path';
import { typedPath } from '../../util/paths';
import { shellQuote } from '../../util/shell';

function isOnPath(program: string): boolean {
  const file = process.platform === 'win32' ? `${program}.exe` : program;
  return (process.env.PATH ?? '').split(path.delimiter).some(folder => fs.existsSync(path.join(folder, file)));
}

/**
 * The program that this user runs for Terraform: the one in cdktf's variable TERRAFORM_BINARY_NAME, or else `tofu`
 * where only OpenTofu is installed. It must not reach the synthesized output, which is the same on every machine.
 */
export function terraformProgram(): string {
  return process.env.TERRAFORM_BINARY_NAME || (!isOnPath('terraform') && isOnPath('tofu') ? 'tofu' : 'terraform');
}

/** A line for the user to run in a shell, such as `tofu -chdir=cdktf.out/stacks/dev apply`. */
export function terraformCommand(stackFolder: string, ...args: string[]): string {
  return [shellQuote(terraformProgram()), `-chdir=${typedPath(stackFolder)}`, ...args].join(' ');
}
