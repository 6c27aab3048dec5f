#!/usr/bin/env node
import { parseArgs } from 'node:util';
import { closest } from 'fastest-levenshtein';
import { ip, kubeconfig, proxy, ssh, sshConfig, tunnel } from './access';
import { Call, CLUSTER_OPTIONS, Command, EXIT, note, Option, print } from './command';
import { certs, certsRenew, etcdRestore, etcdSnapshot, keysSync, nodeRemove, nodeReplace, nodeRestart, upgrade } from './day-two';
import { describe } from './describe';
import { apply, doctor, init, leftovers, logs } from './project';
import { status, wait } from './status';
import { table } from './table';
import { ClientError } from '../client';

const COMMANDS: Command[] = [
  init, doctor, describe, apply, wait, status, kubeconfig, ip, ssh, sshConfig, proxy, tunnel,
  nodeRestart, nodeReplace, nodeRemove, upgrade, etcdSnapshot, etcdRestore, certs, certsRenew, keysSync, logs, leftovers,
];

function wordsOf({ usage }: Command): string[] {
  return /^[a-z -]*[a-z]/.exec(usage)![0].split(' ');
}

function optionsOf(command: Command): Record<string, Option> {
  return { ...command.options, ...command.isStandalone ? {} : CLUSTER_OPTIONS, help: ['Show this'] };
}

function overview(commands: Command[]): string {
  return `Usage: virt-cluster COMMAND [OPTIONS]\n\n${table(commands.map(({ usage, summary }) => ['', usage, summary]))}\n\n`
    + '"virt-cluster COMMAND --help" lists the options. Exit codes: 0 done, 1 failed, 2 wrong usage, 3 not yet or timed out.';
}

function help(command: Command): string {
  const rows = Object.entries(optionsOf(command)).map(([name, option]) => ['', `--${name}${option.length > 1 ? ` ${option[0]}` : ''}`, option.at(-1)]);
  return `Usage: virt-cluster ${command.usage} [OPTIONS]\n\n${command.summary}.\n\n${table(rows)}`;
}

function parse(command: Command, args: string[]): Call {
  const known = optionsOf(command);
  const options = Object.fromEntries(Object.entries(known).map(([name, option]) =>
    [name, { type: option.length > 1 ? 'string' : 'boolean', multiple: true, ...name === 'help' && { short: 'h' } } as const]));
  try {
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    return new Call(positionals, values as ConstructorParameters<typeof Call>[1]);
  } catch (error) {
    const unknown = /^Unknown option '-+([^']*)'/.exec((error as Error).message)?.[1];
    throw new ClientError(unknown ? `There is no option "${unknown}"; did you mean --${closest(unknown, Object.keys(known))}?` : (error as Error).message, 'usage');
  }
}

function checkArguments(command: Command, { args }: Call): void {
  const names = command.usage.split(' ').slice(wordsOf(command).length);
  const least = command.usage.replace(/\[.*/, '').trim().split(' ').length - wordsOf(command).length;
  if (args.length < least || (args.length > names.length && !command.usage.includes('...'))) throw new ClientError(`Usage: virt-cluster ${command.usage}`, 'usage');
}

async function main(args: string[]): Promise<number | void> {
  // The cluster's options may come first, as kubectl's do.
  const start = args.findIndex((arg, index) => !arg.startsWith('-') && !Object.hasOwn(CLUSTER_OPTIONS, args[index - 1]?.slice(2) ?? ''));
  const [before, rest] = start < 0 ? [args, []] : [args.slice(0, start), args.slice(start)];
  const command = COMMANDS.findLast(candidate => wordsOf(candidate).every((word, index) => rest[index] === word));
  if (command) {
    const call = parse(command, [...before, ...rest.slice(wordsOf(command).length)]);
    if (call.has('help')) return print(help(command));
    checkArguments(command, call);
    return command.run(call);
  }
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  if (args[0] === '--version') return print(require('../../package.json').version);
  const family = COMMANDS.filter(candidate => wordsOf(candidate)[0] === rest[0]);
  const listed = overview(family.length > 0 ? family : COMMANDS);
  if (rest[0] === 'help' || args.includes('--help') || args.includes('-h')) return print(listed);
  if (rest.length === 0 || family.length > 0) throw new ClientError(listed, 'usage');
  throw new ClientError(`There is no command "${rest[0]}"; did you mean "${closest(rest[0], COMMANDS.map(candidate => wordsOf(candidate)[0]))}"?`, 'usage');
}

// A reader such as head may stop early.
process.stdout.on('error', () => process.exit(EXIT.done));

main(process.argv.slice(2)).then(code => process.exitCode = code ?? EXIT.done, (error: NodeJS.ErrnoException) => {
  // What the file system refuses is no bug, and needs no stack.
  note(error instanceof ClientError || error.syscall ? error.message : error.stack ?? String(error));
  process.exitCode = error instanceof ClientError ? EXIT[error.kind] : EXIT.failed;
});
