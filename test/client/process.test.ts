import { setImmediate as nextTurn } from 'node:timers/promises';
import { mapFew } from '../../lib/operations/session/process';

const ITEMS = Array.from({ length: 30 }, (_, index) => index);

test('the results of many actions come in the order of their items', async () => {
  const doubled = await mapFew(ITEMS, async item => item % 2 ? nextTurn(item * 2) : item * 2);
  expect(doubled).toEqual(ITEMS.map(item => item * 2));
});

test('after an action has failed none starts, and those under way end before its error is thrown', async () => {
  const [started, ended]: number[][] = [[], []];
  await expect(mapFew(ITEMS, async item => {
    started.push(item);
    if (item === 3) throw new Error('the first');
    ended.push(await nextTurn(item));
    if (item === 5) throw new Error('a later one');
  })).rejects.toThrow('the first');
  await nextTurn();
  expect([started, ended]).toEqual([[0, 1, 2, 3, 4, 5, 6, 7], [0, 1, 2, 4, 5, 6, 7]]);
});
