export function base64(content: string | Buffer): string {
  return Buffer.from(content).toString('base64');
}

export function pem(label: string, bytes: Buffer): string {
  return `-----BEGIN ${label}-----\n${bytes.toString('base64').replace(/.{1,64}/g, '$&\n')}-----END ${label}-----\n`;
}

/** Whether text has what is left of Latin-1, UTF-16 or a binary file that was read as UTF-8. */
export function isMisread(text: string): boolean {
  return /[\0\ufffd]/.test(text);
}

/** Takes out what Windows adds to a file. Each of several files that were joined can bring a byte order mark. */
export function plainLines(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(/(?<=^|\n)\ufeff/g, '');
}
