import { EXAMPLES, runExample } from './support/examples';
import { filesIn } from './support/synth';

// Names, logical ids and defaults are API: a change to this snapshot changes deployed clusters.
test.each(EXAMPLES)('the %s example on %s', (example, platform) => {
  const project = runExample(example, platform);
  expect(project.printed).toMatchSnapshot('next steps');
  expect(project.record.defaults).toMatchSnapshot('recorded defaults');
  if (platform !== 'libvirt') {
    expect(filesIn(project.output)).toMatchSnapshot('output');
  } else {
    const { resource, output, provider, terraform } = project.terraform;
    const shortened = JSON.stringify({ providers: terraform.required_providers, provider, resource, output },
      (key, value) => key === '//' || key === 'postcondition' ? undefined : key === 'hosts' && Array.isArray(value) ? [value[0], `${value.length - 2} more`, value.at(-1)] : value);
    expect(JSON.parse(shortened)).toMatchSnapshot('output');
  }
}, 60_000);
