import path from 'node:path';
import { attempt } from '../support/process';
import { temporaryFolder } from '../support/synth';

const SCRIPT = path.join(__dirname, '../../lib/node/sync/upgrade.sh');

test.each([
  ['CreateJob', 2, { code: 0, tries: 3 }],
  ['CreateJob', 9, { code: 1, tries: 3 }],
  ['ImagePull', 1, { code: 1, tries: 1 }],
])('kubeadm\'s upgrade is repeated only if its test Job is late: %s fails %d times', async (check, failures, expected) => {
  const { code, stdout } = await attempt(['bash', '-euo', 'pipefail', '-c', `source "$1"; RUN=$2
    sleep() { :; }; download_once() { :; }; ignored_checks() { :; }; is_controller() { false; }
    kubeadm() { echo try | tee -a "$RUN/tries"; (($(wc -l <"$RUN/tries") > ${failures})) || { echo '[ERROR ${check}]' >&2; false; }; }
    upgrade_with_kubeadm 1.34.3`, 'test', SCRIPT, temporaryFolder()]);
  expect({ code, tries: stdout.match(/try/g)!.length }).toEqual(expected);
});
