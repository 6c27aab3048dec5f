/* The last apply of a deploy on libvirt, under the real Terraform and OpenTofu, in a stack of two clusters' guards. */
import fs from 'node:fs';
import path from 'node:path';
import { openSession } from '../../lib/client/drivers';
import { QUIET } from '../support/manual';
import { run } from '../support/process';
import { synthesized, temporaryFolder } from '../support/synth';
import { CACHE } from '../support/tools';

const environment = { ...process.env };
afterEach(() => void (process.env = { ...environment }));

describe.each(['terraform', 'tofu'])('%s', tool => {
  const project = synthesized('libvirt');
  const program = path.join(CACHE, 'terraform/bin', tool);
  const terraform = (...args: string[]) => run([program, ...args], { cwd: project.output, env: QUIET });
  const inputOf = async (name: string) =>
    JSON.parse(await terraform('state', 'pull')).resources.find(one => one.name === name).instances[0].attributes.input.value;
  const inTurnOr = (condition: string) => [{ condition: `\${var.virt_cluster_in_turn || ${condition}}`, error_message: 'A guard refuses.' }];

  /** The provider's resources need a host, so the stack has only Terraform's own. */
  function synth(resources: object, moved: object[] = []) {
    const terraform_data = { dev__cluster_guard: {}, other__cluster_guard: {}, ...resources };
    const stack = { variable: { virt_cluster_in_turn: { type: 'bool', default: false } }, resource: { terraform_data }, moved, output: { a: { value: 1 } } };
    fs.writeFileSync(path.join(project.output, 'cdk.tf.json'), JSON.stringify(stack));
  }

  async function planned() {
    const folder = temporaryFolder();
    fs.writeFileSync(path.join(folder, 'virsh'), '#!/bin/sh\n', { mode: 0o755 });
    Object.assign(process.env, QUIET, { TERRAFORM_BINARY_NAME: program, PATH: `${folder}:${process.env.PATH}` });
    const driver = openSession({ assets: project.assets }).driver;
    expect((await driver.plan()).refusals).toEqual([]);
    return driver;
  }

  test('applies what was planned, and writes the outputs', async () => {
    synth({ mine: { input: 'a' }, kept: {} });
    await (await planned()).finish([], undefined as never);
    await terraform('apply', '-auto-approve', '-target=terraform_data.other__cluster_guard');
    await (await planned()).finish([], undefined as never);
    expect([await inputOf('mine'), await terraform('output', '-raw', 'a')]).toEqual(['a', '1']);
  });

  test('applies nothing if the plan has grown since it was approved', async () => {
    synth({ mine: { input: 'b' }, kept: {} });
    const driver = await planned();
    await terraform('taint', 'terraform_data.kept');
    await expect(driver.finish([], undefined as never)).rejects.toThrow('This would now also change terraform_data.kept');
    expect(await inputOf('mine')).toBe('a');
  });

  test('is stopped by a guard of its own cluster', async () => {
    synth({ mine: { input: 'b' }, dev_one_at_a_time: { lifecycle: { precondition: inTurnOr('false') } } });
    await expect((await planned()).finish([], undefined as never)).rejects.toThrow('A guard refuses.');
  });

  test('is not stopped by a removal that waits in the other cluster', async () => {
    synth({ other_c_guard: {} });
    await terraform('apply', '-auto-approve');
    const tombstone = { input: { removed: true }, lifecycle: { ignore_changes: ['input'], postcondition: inTurnOr('try(self.input.removed, false)') } };
    synth({ mine: { input: 'c' }, other_c_removed: tombstone }, [{ from: 'terraform_data.other_c_guard', to: 'terraform_data.other_c_removed' }]);
    await (await planned()).finish([], undefined as never);
    expect(await inputOf('mine')).toBe('c');
    await expect(terraform('plan')).rejects.toThrow('A guard refuses.');
  });
});
