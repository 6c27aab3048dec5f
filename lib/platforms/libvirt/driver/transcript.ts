import fs from 'node:fs';
import { openNameless } from '../../../util/scratch';

/**
 * A file that takes a program's output, and has no name. Unlike a pipe it outlives this process, so a Terraform whose
 * caller is killed or interrupted can still record what it has created.
 */
export class Transcript {
  readonly descriptor: number = openNameless();
  private position = 0;
  private unfinished = Buffer.alloc(0);

  /** The whole lines that have been added since the last call. */
  newLines(): string[] {
    const added = Buffer.alloc(fs.fstatSync(this.descriptor).size - this.position);
    const length = fs.readSync(this.descriptor, added, 0, added.length, this.position);
    this.position += length;
    const text = Buffer.concat([this.unfinished, added.subarray(0, length)]);
    const end = text.lastIndexOf('\n') + 1;
    this.unfinished = text.subarray(end);
    return text.toString('utf8', 0, end).split('\n').slice(0, -1);
  }

  /** Returns the remaining lines. */
  close(): string[] {
    const lines = [...this.newLines(), this.unfinished.toString()];
    fs.closeSync(this.descriptor);
    return lines;
  }
}
