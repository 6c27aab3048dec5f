/** Each side's results. They take turns, so that a busy machine slows all of them. */
export async function takingTurns<T>(rounds: number, ...sides: (() => Promise<T>)[]) {
  const results = sides.map((): T[] => []);
  for (let round = 0; round < rounds; round++) for (const [index, side] of sides.entries()) results[index].push(await side());
  return results;
}

export function median(values: number[]) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export async function secondsOf(action: () => Promise<unknown>) {
  const started = performance.now();
  await action();
  return (performance.now() - started) / 1000;
}

/** Prints a ratio with what it is made of. */
export function report(figure: string, ours: number, other: number, unit: string, target?: number) {
  const verdict = target === undefined ? '' : `, ${ours / other <= target ? 'within' : 'OVER'} the target of ${target}`;
  process.stdout.write(`FIGURE ${figure}: ${(ours / other).toFixed(2)} (${ours.toFixed(2)} ${unit} beside ${other.toFixed(2)} ${unit})${verdict}\n`);
}
