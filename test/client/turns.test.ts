import { openSession } from '../../lib/client/drivers';
import { Impact, turnsOf } from '../../lib/operations/rollout/turns';
import { faultsOf, synthesized } from '../support/synth';

const POOLS = { controllers: { count: 2 }, workerPools: { a: { count: 4, maxUnavailable: 2 }, b: { count: 3 } } };
const { vms } = openSession({ assets: synthesized('libvirt', POOLS).assets }).description;

function turns(impact: Impact, { broken = [] as string[], drained = [] as string[], chosen = /./ } = {}) {
  const change = { vms: vms.filter(({ name }) => chosen.test(name)), impact, steps: () => [] };
  return turnsOf([change], vms, { broken: new Set(broken), drained: new Set(drained) })
    .map(turn => turn.vms.map(({ name }) => name).join('+')).join(' ');
}

test.each<Impact>(['drain', 'reboot', 'replace'])('a %s takes controllers one by one, the first of a pool alone, then maxUnavailable', impact => {
  expect(turns(impact)).toBe('controller-0 controller-1 a-0 a-1+a-2 a-3 b-0 b-1 b-2');
});

test('a change that takes no node down is not held to maxUnavailable', () => {
  expect(turns('restart')).toBe('controller-0 controller-1 a-0 a-1+a-2+a-3 b-0 b-1+b-2');
});

test('broken nodes go down first, then those left drained, and their pool still tries the change on one healthy node', () => {
  expect(turns('reboot', { broken: ['a-2', 'controller-1'], drained: ['b-2'] })).toBe('controller-1 a-2 b-2 controller-0 a-0 a-1+a-3 b-0 b-1');
});

test('a broken worker does not keep a change in place from the others, unless a change has broken it', () => {
  expect(turns('restart', { broken: ['a-0'], chosen: /^[ab]-/ })).toBe('a-1 a-2+a-3 b-0 b-1+b-2 a-0');
  expect(turns('restart', { broken: ['a-0'], drained: ['a-0'], chosen: /^[ab]-/ })).toBe('a-0 a-1 a-2+a-3 b-0 b-1+b-2');
});

test('a node that stays down counts against its pool', () => {
  expect(turns('drain', { broken: ['a-0'], chosen: /^a-[123]/ })).toBe('a-1 a-2 a-3');
});

test('workers that leave go together', () => {
  expect(turns('remove', { broken: ['b-1'], chosen: /^[ab]-[01]/ })).toBe('a-0+a-1+b-0+b-1');
});

test('controllers cannot be told to go down together', () => {
  expect(faultsOf('libvirt', { controllers: { count: 3, maxUnavailable: 2 } })).toMatch(/maxUnavailable.*one at a time/);
});
