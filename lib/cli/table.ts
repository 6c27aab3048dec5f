import { printable } from '../util/redact';

/** Aligns the rows in columns, with two spaces between them. A cell that is undefined shows as a dash. */
export function table(rows: (string | number | undefined)[][]): string {
  const cells = rows.map(row => row.map(cell => printable(String(cell ?? '-'))));
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map(row => row[column]?.length ?? 0)));
  return cells.map(row => row.map((cell, column) => cell.padEnd(widths[column])).join('  ').trimEnd()).join('\n');
}
