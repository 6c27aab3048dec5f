import { linesOf } from './all';

const tests = (...statuses: string[]) => statuses.map((status, index) => ({ fullName: `test ${index}`, status }));

test.each([
  [{ exitCode: 0, tests: tests('passed', 'pending', 'passed') }, ['passed   lab: 2 of 3', 'not run  lab: test 1']],
  [{ exitCode: 1, tests: tests('failed', 'passed') }, ['passed   lab: 1 of 2', 'FAILED   lab: test 0']],
  [{ exitCode: 2, tests: [] }, ['FAILED   lab: it ended with 2, outside any test']],
  [{ exitCode: 1, lacks: 'it needs root', tests: [] }, ['not run  lab: it needs root']],
])('test:all reports %j', (outcome, lines) => {
  expect(linesOf('lab', outcome)).toEqual(lines);
});
