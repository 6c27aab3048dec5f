import { createHash } from 'node:crypto';

/** The same choices for the same seed. */
export class Random {
  private state: number;

  constructor(seed: number) {
    this.state = createHash('sha256').update(String(seed)).digest().readUInt32LE();
  }

  /** A linear congruential generator, whose high bits are good enough. */
  private next() {
    this.state = (this.state * 1664525 + 1013904223) % 2 ** 32;
    return this.state / 2 ** 32;
  }

  below(limit: number) {
    return Math.floor(this.next() * limit);
  }

  chance(probability: number) {
    return this.next() < probability;
  }

  pick<T>(choices: readonly T[]) {
    return choices[this.below(choices.length)];
  }
}
