import { distance } from 'fastest-levenshtein';
import { RingwayError } from './errors.ts';
import { quoteValue } from './quote.ts';

/** A longer list of options would bury the message. */
const MAX_LISTED = 8;

/** The refusal of an option that is not among the `known` ones. It names the nearest. `owner` is for the message. */
export function unknownOption(name: string, known: readonly string[], owner: string): RingwayError {
  const typed = name.slice(0, 80).replace(/[-_]/g, '').toLowerCase();
  const gapTo = (option: string): number => gap(typed, option.toLowerCase());
  const [nearest = ''] = known.toSorted((one, other) => gapTo(one) - gapTo(other));
  const far = known.length > MAX_LISTED ? `the nearest is ${nearest}` : `its options are ${known.join(', ')}`;
  const hint = gapTo(nearest) < Math.max(typed.length, nearest.length) / 2 ? `did you mean ${nearest}?` : far;
  return new RingwayError('INVALID_OPTION', `${quoteValue(name)} is not an option of ${owner}; ${hint}`);
}

/** Letters in the wrong order are a likelier slip than a wrong letter: `tlt` is nearer to `ttl` than to `tls`. */
function gap(typed: string, option: string): number {
  const lettersOf = (word: string): string => [...word].sort().join('');
  return distance(typed, option) / (lettersOf(typed) === lettersOf(option) ? 4 : 1);
}
