#!/usr/bin/env node
import { parseArgs } from 'node:util';
import { closest } from 'fastest-levenshtein';
import { ip, kubeconfig, proxy, ssh, sshConfig, tunnel } from './access';
import { Call, CLUSTER_OPTIONS, Command, EXIT, note, Option, OptionValues, print } from './command';
import {
  certs, certsRenew, etcdList, etcdRestore, etcdSnapshot, nodeRemove, nodeReplace, nodeRestart,
} from './day-two';
import { deploy } from './deploy';
import { describe } from './describe';
import { downloads } from './downloads';
import { destroy, list, start, stop } from './lifecycle';
import { apply, doctor, init, leftovers, logs } from './project';
import { rotateCommands } from './rotate';
import { status, wait } from './status';
import { diff, sync } from './sync';
import { table } from './table';
import { ClientError } from '../client';

const COMMANDS: Command[] = [
  init, deploy, doctor, describe, downloads, apply, wait, status, diff, sync, kubeconfig, ip, ssh, sshConfig, proxy,
  tunnel, nodeRestart, nodeReplace, nodeRemove, etcdSnapshot, etcdList, etcdRestore, certs, certsRenew,
  ...rotateCommands, logs, stop, start, list, destroy, leftovers,
];

/** The words that name a command, such as `node` and `restart`. */
function wordsOf({ usage }: Command): string[] {
  return /^[a-z -]*[a-z]/.exec(usage)![0].split(' ');
}

function optionsOf(command: Command): Record<string, Option> {
  return { ...command.options, ...command.isStandalone ? {} : CLUSTER_OPTIONS, help: ['Show this help'] };
}

/** A command with no argument of its own takes the cluster's name as one, as well as with --cluster. */
function takesClusterName(command: Command): boolean {
  return !command.isStandalone && command.usage === wordsOf(command).join(' ');
}

function usageOf(command: Command): string {
  return `Usage: virt-cluster ${command.usage}${takesClusterName(command) ? ' [CLUSTER]' : ''}`;
}

function overview(commands: Command[]): string {
  return [
    'Usage: virt-cluster COMMAND [OPTIONS]',
    'Creates and operates a Kubernetes cluster of VMs. Its description is the Cluster construct in your CDK app.',
    table(commands.map(({ usage, summary }) => ['', usage, summary])),
    '"virt-cluster COMMAND --help" lists the options. If the project has several clusters, name one with --cluster.\n'
      + 'Exit codes: 0 done, 1 failed, 2 wrong usage, 3 not ready yet, locked or timed out.',
  ].join('\n\n');
}

function takesValue(option: Option): boolean {
  return option.length > 1;
}

function help(command: Command): string {
  const rows = Object.entries(optionsOf(command)).map(([name, option]) =>
    ['', takesValue(option) ? `--${name} ${option[0]}` : `--${name}`, option.at(-1)]);
  return `${usageOf(command)} [OPTIONS]\n\n${command.summary}.\n\n${table(rows)}`;
}

function parse(command: Command, args: string[]): Call {
  const known = optionsOf(command);
  const options = Object.fromEntries(Object.entries(known).map(([name, option]) => [
    name,
    { type: takesValue(option) ? 'string' : 'boolean', multiple: true, ...name === 'help' && { short: 'h' } } as const,
  ]));
  try {
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    const isNamed = takesClusterName(command) && positionals.length === 1 && !values.cluster;
    return isNamed ? new Call([], { ...values, cluster: positionals }) : new Call(positionals, values as OptionValues);
  } catch (error) {
    const { message } = error as Error;
    const unknown = /^Unknown option '-+([^']*)'/.exec(message)?.[1];
    if (!unknown) throw new ClientError(message, 'usage');
    const nearest = closest(unknown, Object.keys(known));
    throw new ClientError(`There is no option "${unknown}"; did you mean --${nearest}?`, 'usage');
  }
}

function checkArguments(command: Command, { args }: Call): void {
  const countArguments = (usage: string): number => usage.trim().split(' ').length - wordsOf(command).length;
  const least = countArguments(command.usage.replace(/\[.*/, ''));
  const most = command.usage.includes('...') ? Infinity : countArguments(command.usage);
  if (args.length < least || args.length > most) throw new ClientError(usageOf(command), 'usage');
}

/** Splits the arguments before the command's first word. The cluster's options may come first, as kubectl's do. */
function splitAtCommand(args: string[]): [before: string[], rest: string[]] {
  const isOptionValue = (index: number): boolean => Object.hasOwn(CLUSTER_OPTIONS, args[index - 1]?.slice(2) ?? '');
  const first = args.findIndex((arg, index) => !arg.startsWith('-') && !isOptionValue(index));
  return first < 0 ? [args, []] : [args.slice(0, first), args.slice(first)];
}

async function main(args: string[]): Promise<number | void> {
  const [before, rest] = splitAtCommand(args);
  // The last match is the longest, such as "certs renew" after "certs".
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
  const nearest = closest(rest[0], COMMANDS.map(candidate => wordsOf(candidate)[0]));
  throw new ClientError(`There is no command "${rest[0]}"; did you mean "${nearest}"?`, 'usage');
}

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as head may close the pipe early, which Windows reports as EOF. Any other error has lost the answer.
  if (error.code === 'EPIPE' || error.code === 'EOF') process.exit(EXIT.done);
  note(`The output could not be written: ${error.message}`);
  process.exit(EXIT.failed);
});

main(process.argv.slice(2)).then(code => process.exitCode = code ?? EXIT.done, (error: NodeJS.ErrnoException) => {
  // What the file system refuses is no bug, and needs no stack.
  note(error instanceof ClientError || error.syscall ? error.message : error.stack ?? String(error));
  process.exitCode = error instanceof ClientError ? EXIT[error.kind] : EXIT.failed;
});
