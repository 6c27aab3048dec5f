import fc from 'fast-check';

export const SEED = 20261225;

const PIECES = [
  '${x}', '$${x}', '%{x}', '$(x)', '`x`', '"', '\'', '\\', '\n', '\r\n', '\t', ' ', '  ', '<&>', 'no',
  '1e3', '0o7', '~', '#', ': ', '- ', '---', '...', '|', '=', '<<', '[', '-', '/',
  '{{ x }}', '\x01', '\x7f', '\u0085', '\u2028', '\uFEFF', 'é', '😀', 'word',
];

/** Text that YAML, shell, XML or a template would like to read as something else. */
export const hostileText = fc.array(fc.constantFrom(...PIECES), { maxLength: 8 }).map(pieces => pieces.join(''));
