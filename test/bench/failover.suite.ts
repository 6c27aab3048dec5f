import { inLab, THREE_AND_ONE } from '../lab/harness/lab';
import { PLATFORMS } from '../support/synth';

const LIMIT_SECONDS = 10;
const ROUNDS = 3;

test.each(PLATFORMS)('%s: how soon writes resume when a controller that serves the API is killed', platform => inLab(platform, async lab => {
  await lab.up(THREE_AND_ONE);
  const writer = lab.startWriting();
  const pauses: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    await writer.resumes();
    const holder = await lab.apiHolder(round);
    const [pause] = await Promise.all([writer.resumes(), lab.kill([holder])]);
    pauses.push(pause);
    await lab.start([holder]);
    await lab.allServing();
    await lab.working();
  }
  await writer.expectNothingLost(lab.client);
  const worst = Math.max(...pauses);
  process.stdout.write(`${platform}: writes resumed after ${pauses.map(pause => pause.toFixed(1)).join(', ')} s; the worst is ${(worst / LIMIT_SECONDS).toFixed(2)} of the limit\n`);
  expect(worst).toBeLessThanOrEqual(LIMIT_SECONDS);
}));
