/*
 * Writes an ISO 9660 image of one folder, from which cloud-init reads a VM's seed. The image holds no date, so the same
 * files give the same bytes. The offsets are those of the standard, ECMA-119.
 */

const SECTOR = 2048;
/** The sector of the first volume descriptor. Those before it stay empty. */
const FIRST_DESCRIPTOR = 16;
/** After the two volume descriptors and their terminator, each volume has two path tables and its root folder. */
const FIRST_TABLE = FIRST_DESCRIPTOR + 3;
const SECTORS_PER_VOLUME = 3;
/** 1970-01-01, in a directory record's format. */
const RECORD_DATE = [70, 1, 1, 0, 0, 0, 0];

/** One listing of the files. An image has two, which name the same data in different ways. */
interface Volume {
  readonly descriptorType: number;
  /** Announces the character set. */
  readonly escapes: string;
  encode(text: string): Buffer;
  fileName(name: string): string;
}

const VOLUMES: Volume[] = [
  // The primary volume is required, and cannot spell a name such as "user-data".
  {
    descriptorType: 1,
    escapes: '',
    encode: text => Buffer.from(text, 'latin1'),
    fileName: name => `${name.toUpperCase().replace(/[^A-Z0-9]/g, '_')}.;1`,
  },
  // The Joliet volume has the real names, and is the one that Linux mounts.
  { descriptorType: 2, escapes: '%/E', encode: text => Buffer.from(text, 'utf16le').swap16(), fileName: name => name },
];

interface Extent {
  readonly sector: number;
  readonly length: number;
}

interface PlacedFile extends Extent {
  readonly name: string;
}

function writeBothEndian(target: Buffer, offset: number, bytes: number, value: number): void {
  target.writeUIntLE(value, offset, bytes);
  target.writeUIntBE(value, offset + bytes, bytes);
}

function directoryRecord(name: Buffer, { sector, length }: Extent, isFolder: boolean): Buffer {
  const record = Buffer.alloc(Math.ceil((33 + name.length) / 2) * 2);
  record[0] = record.length;
  writeBothEndian(record, 2, 4, sector);
  writeBothEndian(record, 10, 4, length);
  record.set(RECORD_DATE, 18);
  record[25] = isFolder ? 2 : 0;
  writeBothEndian(record, 28, 2, 1);
  record[32] = name.length;
  name.copy(record, 33);
  return record;
}

function descriptorAt(image: Buffer, index: number, type: number): Buffer {
  const descriptor = image.subarray((FIRST_DESCRIPTOR + index) * SECTOR).subarray(0, SECTOR);
  descriptor[0] = type;
  descriptor.write('CD001\x01', 1, 'latin1');
  return descriptor;
}

function writeVolume(image: Buffer, index: number, label: string, files: PlacedFile[]): void {
  const { descriptorType, escapes, encode, fileName } = VOLUMES[index];
  const tables = FIRST_TABLE + index * SECTORS_PER_VOLUME;
  const root = { sector: tables + 2, length: SECTOR };
  const [self, parent] = [0, 1].map(name => directoryRecord(Buffer.of(name), root, true));
  const named = files.map(file => ({ ...file, name: encode(fileName(file.name)) }))
    .sort((a, b) => a.name.compare(b.name));
  const folder = Buffer.concat([self, parent, ...named.map(file => directoryRecord(file.name, file, false))]);
  if (folder.length > SECTOR) throw new Error('Too many files for one directory sector');
  folder.copy(image, root.sector * SECTOR);

  // The path table lists the folders, once in each byte order.
  for (const [offset, write] of (['writeUIntLE', 'writeUIntBE'] as const).entries()) {
    const table = image.subarray((tables + offset) * SECTOR);
    table[0] = 1;
    table[write](root.sector, 2, 4);
    table[write](1, 6, 2);
  }

  const descriptor = descriptorAt(image, index, descriptorType);
  // The fields of text are padded with spaces.
  descriptor.fill(encode(' '), 8, 72).fill(encode(' '), 190, 813);
  encode(label).copy(descriptor, 40);
  writeBothEndian(descriptor, 80, 4, image.length / SECTOR);
  descriptor.write(escapes, 88, 'latin1');
  // The image is the first of a set of one.
  writeBothEndian(descriptor, 120, 2, 1);
  writeBothEndian(descriptor, 124, 2, 1);
  writeBothEndian(descriptor, 128, 2, SECTOR);
  // A path table of the root alone is ten bytes long.
  writeBothEndian(descriptor, 132, 4, 10);
  descriptor.writeUInt32LE(tables, 140);
  descriptor.writeUInt32BE(tables + 1, 148);
  self.copy(descriptor, 156);
  // Four dates, each "not specified".
  for (let date = 813; date < 881; date += 17) descriptor.fill('0', date, date + 16);
  // The version of the file structure.
  descriptor[881] = 1;
}

/** @param contents the text of each file, by its name */
export function isoImage(label: string, contents: Record<string, string>): Buffer {
  let nextSector = FIRST_TABLE + VOLUMES.length * SECTORS_PER_VOLUME;
  const files = Object.entries(contents).map(([name, content]) => {
    const file = { name, content, sector: nextSector, length: Buffer.byteLength(content) };
    nextSector += Math.max(1, Math.ceil(file.length / SECTOR));
    return file;
  });
  const image = Buffer.alloc(nextSector * SECTOR);
  VOLUMES.forEach((_, index) => writeVolume(image, index, label, files));
  descriptorAt(image, VOLUMES.length, 255);
  files.forEach(file => image.write(file.content, file.sector * SECTOR));
  return image;
}
