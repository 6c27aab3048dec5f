/* Hands the commands to commander, which reads the command line and writes the help. */

import { CommanderError, Help, InvalidArgumentError, Command as Parser } from 'commander';
import { Call, CLUSTER_OPTIONS, Command, EXIT, Option, OptionValues } from './command';

const ABOUT = 'Creates and operates a Kubernetes cluster of VMs. Its description is the Cluster construct in your CDK '
  + 'app.';
const FOOTER = `
"virt-cluster COMMAND --help" lists the options. If the project has several clusters, name one with --cluster.
Exit codes: 0 done, 1 failed, 2 wrong usage, 3 not ready yet, locked or timed out.`;

/** The commands below this one that can be run. A word such as `node` only groups some, and has no description. */
function runnableBelow(parser: Parser): Parser[] {
  return parser.commands.flatMap(child => [...child.description() ? [child] : [], ...runnableBelow(child)]);
}

/** Lists `node restart NODE` in the overview, where commander would list only `node`. */
function formatHelp(parser: Parser, help: Help): string {
  help.visibleCommands = runnableBelow;
  help.subcommandTerm = child => help.commandUsage(child).replace(/^\S+ | \[OPTIONS\]$/g, '');
  return Help.prototype.formatHelp.call(help, parser, help);
}

/** Without this, `--context --dry-run` would name a context, and the run would be real. */
function refuseOptionAsValue(value: string): string {
  if (/^-./.test(value)) throw new InvalidArgumentError('Give the option its value first.');
  return value;
}

/** Collects into `values`, so that an option counts the same before and after any of the command's words. */
function addOptions(parser: Parser, options: Record<string, Option>, values: OptionValues): void {
  for (const [name, [first, help]] of Object.entries(options)) {
    if (help === undefined) parser.option(`--${name}`, first);
    else parser.option(`--${name} <${first}>`, help, refuseOptionAsValue);
    parser.on(`option:${name}`, (value?: string) => (values[name] ??= []).push(value ?? true));
  }
}

function childOf(parser: Parser, word: string): Parser {
  return parser.commands.find(child => child.name() === word) ?? parser.command(word).usage('COMMAND [OPTIONS]');
}

/** Runs the command that the arguments name, and returns its exit code. */
export async function runCommandLine(commands: Command[], args: string[]): Promise<number> {
  const values: OptionValues = {};
  let exitCode = EXIT.done;
  const program = new Parser('virt-cluster').usage('COMMAND [OPTIONS]').description(ABOUT).addHelpText('after', FOOTER)
    // eslint-disable-next-line @typescript-eslint/no-require-imports
    .version(require('../../package.json').version, '--version', 'Print the version')
    .helpOption('-h, --help', 'Show this help').configureHelp({ formatHelp }).enablePositionalOptions().exitOverride();
  // The cluster's options may come first, as kubectl's do.
  addOptions(program, CLUSTER_OPTIONS, values);

  for (const command of commands) {
    const [, words, own] = /^([a-z -]*[a-z]) ?(.*)/.exec(command.usage)!;
    // A command with no argument of its own takes the cluster's name as one, as well as with --cluster.
    const takesCluster = !own && !command.isStandalone;
    const names = takesCluster ? ['[CLUSTER]'] : own.match(/\[.*?\]|\S+/g) ?? [];
    const parser = words.split(' ').reduce(childOf, program);
    parser.description(command.summary).usage([...names, '[OPTIONS]'].join(' '))
      .showHelpAfterError(`Usage: virt-cluster ${words} ${parser.usage()}`);
    names.forEach(name => parser.argument(name));
    addOptions(parser, { ...command.options, ...!command.isStandalone && CLUSTER_OPTIONS }, values);
    parser.action(async () => {
      const isNamed = takesCluster && parser.args.length > 0;
      if (isNamed && values.cluster) parser.error('error: name the cluster only once');
      const call = isNamed ? new Call([], { ...values, cluster: parser.args }) : new Call(parser.args, values);
      exitCode = await command.run(call) ?? EXIT.done;
    });
  }

  try {
    await program.parseAsync(args, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    // commander has printed the help, the version or the mistake.
    return error.exitCode === 0 ? EXIT.done : EXIT.usage;
  }
}
