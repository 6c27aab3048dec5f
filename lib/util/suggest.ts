import { closest, distance } from 'fastest-levenshtein';

/** Ends a message about an unknown word, with the nearest choice or else with all of them. */
export function suggest(word: string, choices: readonly string[]): string {
  const nearest = closest(word, choices);
  return distance(word.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, word.length / 3)
    ? `did you mean "${nearest}"?`
    : `use one of: ${choices.join(', ')}`;
}
