/** The start of a function whose parameters have no default and no rest. */
const FIXED_PARAMETERS = /^(?:async\s+)?[\w$]+\s*=>|^[\w$\s]*\([\w$\s,:{}[\]]*\)\s*(?:=>|\{)/;
const HIDDEN_PARAMETERS = /\barguments\b|\[native code\]/;

/**
 * Gives a function that cuts a call's arguments down to those meant for `run`. `ids.map(product)` also passes an index
 * and the list. In the key they would make a separate entry, which `invalidate(id)` would miss.
 */
export function argumentCutter(run: (...args: never[]) => unknown): (args: unknown[]) => unknown[] {
  const source = Function.prototype.toString.call(run);
  if (FIXED_PARAMETERS.test(source) && !HIDDEN_PARAMETERS.test(source)) {
    return (args) => args.slice(0, isFromMap(args, run) ? Math.min(run.length, 1) : run.length);
  }
  return (args) => (isFromMap(args, run) ? args.slice(0, 1) : args);
}

function isFromMap(args: unknown[], run: { readonly length: number }): boolean {
  const [item, index, list] = args;
  return (
    args.length === 3 && run.length < 3 && Array.isArray(list) && typeof index === 'number' && list[index] === item
  );
}
