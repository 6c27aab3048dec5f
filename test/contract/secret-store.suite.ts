import fs from 'node:fs';
import path from 'node:path';
import { HELM } from '../support/charts';
import { run } from '../support/process';
import { synthesized, temporaryFolder, yamlDocuments } from '../support/synth';
import { SecretManifest } from 'cdk-virt-cluster/kubevirt';

type Values = Record<string, string>;

/** Helm has the engine of the External Secrets Operator: Go's templates with Sprig. The values go in and out in base64. */
async function rendered(templates: Values, values: Values): Promise<Values> {
  const chart = temporaryFolder();
  fs.mkdirSync(path.join(chart, 'templates'));
  fs.writeFileSync(path.join(chart, 'Chart.yaml'), '{ apiVersion: v2, name: store, version: 1.0.0 }');
  fs.writeFileSync(path.join(chart, 'values.yaml'), JSON.stringify({ templates, values }));
  fs.writeFileSync(path.join(chart, 'templates/secret.yaml'), `{{ $stored := dict }}
    {{- range $key, $value := .Values.values }}{{ $_ := set $stored $key (b64dec $value) }}{{ end }}
    {{- range $key, $template := .Values.templates }}{{ $_ := set $.Values.values $key (tpl $template $stored | b64enc) }}{{ end }}
    {{- omit .Values.values "scripts" | toJson }}`);
  return yamlDocuments(await run([HELM, 'template', chart]))[0];
}

test.each([
  ['kubevirt', 'debian-13', 'controller-0-seed'], ['kubevirt', 'flatcar', 'controller-0-seed'], ['cluster-api', 'debian-13', 'controllers-files'],
] as const)('on %s with %s, the templates complete a stored Secret, pass a whole one on, and refuse one for other scripts', async (platform, os, name) => {
  const onSecrets = jest.fn();
  const options = { externalSecrets: { storeName: 'aws' }, onSecrets };
  const project = synthesized(platform, { image: { os }, kubevirt: options, clusterApi: options });
  const secret: SecretManifest = onSecrets.mock.calls[0][0].find(one => one.name.includes(name));
  const { dataFrom: [{ extract }], target: { template } } = project.object('ExternalSecret', secret.name).spec;
  const [{ configMap }] = template.templateFrom;
  const { data } = project.object('ConfigMap', configMap.name);
  const templates = Object.fromEntries(configMap.items.map(({ key }) => [key, data[key]]));
  // With "Auto", the operator decodes a value only if it is base64.
  const asBase64 = (value: string) => extract.decodingStrategy === 'Auto' && !/^[\w+/=-]*$/.test(value) ? btoa(value) : value;
  const stored = Object.fromEntries(Object.entries<string>(JSON.parse(secret.storeValue)).map(([key, value]) => [key, asBase64(value)]));

  expect(template.mergePolicy).toBe('Merge');
  expect(await rendered(templates, stored)).toEqual(secret.data);
  expect(await rendered(templates, secret.data)).toEqual(secret.data);
  await expect(rendered(templates, { ...stored, scripts: btoa('sha256:other') })).rejects.toThrow('two releases of cdk-virt-cluster');
});
