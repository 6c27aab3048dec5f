import fs from 'node:fs';
import path from 'node:path';
import { examplesOn, runExample } from '../support/examples';
import { attempt } from '../support/process';
import { Project, synthesized } from '../support/synth';
import { CACHE, schemaFile } from '../support/tools';

const provider = JSON.parse(fs.readFileSync(schemaFile('libvirt/provider-0.9.7.json'), 'utf8'));
const META_ARGUMENTS = ['//', 'provider', 'alias', 'lifecycle', 'depends_on'];
const JSON_TYPES = { string: 'string', number: 'number', bool: 'boolean' };

function objectFaults(value: any, attributes: any, at: string): string[] {
  const missing = Object.keys(attributes).filter(name => attributes[name].required && !(name in value)).map(name => `${at}.${name} is required`);
  return [...missing, ...Object.entries<any>(value).flatMap(([name, entry]) => {
    const [attribute, place] = [attributes[name], `${at}.${name}`];
    if (!attribute?.optional && !attribute?.required) return [`${place} cannot be set`];
    if (!attribute.nested_type) return typeof entry === JSON_TYPES[attribute.type] ? [] : [`${place} is no ${attribute.type}`];
    const { nesting_mode: mode, attributes: nested = {} } = attribute.nested_type;
    if (Array.isArray(entry) !== (mode === 'list')) return [`${place} is no ${mode}`];
    return [entry].flat().flatMap(item => objectFaults(item, nested, place));
  })];
}

function faultsIn({ resource: { terraform_data: _, ...resources }, provider: { libvirt } }: any) {
  const own = (block: object) => Object.fromEntries(Object.entries(block).filter(([name]) => !META_ARGUMENTS.includes(name)));
  return [
    ...libvirt.flatMap(block => objectFaults(own(block), provider.provider.block.attributes, 'provider')),
    ...Object.entries<object>(resources).flatMap(([type, blocks]) =>
      Object.values(blocks).flatMap(block => objectFaults(own(block), provider.resource_schemas[type].block.attributes, type))),
  ];
}

test.each(examplesOn('libvirt'))('every attribute of the %s example is in the provider\'s schema', example => {
  expect(faultsIn(runExample(example, 'libvirt').terraform)).toEqual([]);
});

test('so is every attribute of an emulated cluster behind its own balancer', () => {
  expect(faultsIn(synthesized('libvirt', { libvirt: { accelerator: 'tcg' }, apiEndpoint: { host: 'lb.test' } }).terraform)).toEqual([]);
});

// "get" loads the configuration as "init" does, and needs no provider.
test.each(['terraform', 'tofu'])('%s loads the configuration and its lifecycle rules', async tool => {
  const project = new Project('libvirt');
  project.synth({ assetDir: 'a "b" ${c} %{d}', image: { os: 'debian-13', url: '${e}.qcow2' } });
  const load = () => attempt([path.join(CACHE, 'terraform/bin', tool), 'get'], { cwd: project.output, env: { TF_CLI_CONFIG_FILE: '/dev/null' } });
  expect(await load()).toMatchObject({ code: 0, stderr: '' });

  const { terraform } = project;
  terraform.resource.terraform_data['dev_controller-0_seed_content'].lifecycle.postcondition[0].condition = '${true}';
  fs.writeFileSync(path.join(project.output, 'cdk.tf.json'), JSON.stringify(terraform));
  expect((await load()).code).toBe(1);
});

test('a misspelt, mistyped or missing attribute would have been noticed', () => {
  const { terraform } = synthesized('libvirt');
  const domain = terraform.resource.libvirt_domain['dev_controller-0_domain'];
  Object.assign(domain.devices.disks[0].driver, { nmae: 'qemu' });
  domain.vcpu = '2';
  delete domain.name;
  expect(faultsIn(terraform).sort()).toEqual([
    'libvirt_domain.devices.disks.driver.nmae cannot be set', 'libvirt_domain.name is required', 'libvirt_domain.vcpu is no number',
  ]);
});
