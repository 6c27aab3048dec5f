import { runApp, SYNTH_OPTION } from './app';
import { Call, Command, EXIT, JSON_OPTION, print, printNextSteps } from './command';
import { table } from './table';
import { Check, initProject, PlatformName, synthesizeProject } from '../client';
import { PLATFORMS } from '../client/drivers';
import { typedPath } from '../util/paths';

export const init: Command = {
  usage: 'init PLATFORM [DIR]',
  summary: `Create a project with a small cluster. PLATFORM is one of: ${Object.keys(PLATFORMS).join(', ')}`,
  options: {
    name: ['NAME', 'The cluster\'s name (default: dev)'],
    language: ['LANGUAGE', 'typescript or python (default: typescript)'],
  },
  choices: { PLATFORM: Object.keys(PLATFORMS) },
  isStandalone: true,
  async run(call) {
    const [platform, folder = '.'] = call.args;
    printNextSteps(initProject(folder, platform as PlatformName, call.text('name'), call.text('language')));
  },
};

function showChecks(call: Call, checks: Check[]): number {
  const rows = checks.flatMap(({ result, name, detail, fix }) =>
    [[result, name, detail], ...fix ? [['', '', `Fix: ${fix}`]] : []]);
  call.answer(checks, () => table(rows, [0]));
  return checks.some(({ result }) => result === 'failed') ? EXIT.failed : EXIT.done;
}

export const synth: Command = {
  usage: 'synth',
  summary: 'Run the app, which checks the description and writes the output and the asset folders',
  isStandalone: true,
  async run() {
    for (const folder of await synthesizeProject()) print(`Wrote ${typedPath(folder)}`);
  },
};

export const doctor: Command = {
  usage: 'doctor',
  summary: 'Check that this machine and the platform are ready for a deploy',
  options: JSON_OPTION,
  run: async call => showChecks(call, await call.cluster.doctor()),
};

export const verify: Command = {
  usage: 'verify',
  summary: 'Prove that the cluster works: pods, traffic, DNS, a Service, logs, exec and each feature',
  options: {
    ...JSON_OPTION,
    image: ['IMAGE', 'The BusyBox image to run (default: the one that "downloads" lists)'],
    timeout: ['TIME', 'The limit for each wait (default: 2m, or 10m on emulated VMs)'],
  },
  async run(call) {
    const options = { image: call.text('image'), timeoutSeconds: call.seconds('timeout') };
    return showChecks(call, await call.cluster.verify(options));
  },
};

export const apply: Command = {
  usage: 'apply',
  summary: 'On KubeVirt, synthesize and apply the manifests, without restarting or deleting anything',
  options: SYNTH_OPTION,
  async run(call) {
    await runApp(call);
    print(await call.cluster.apply());
  },
};
