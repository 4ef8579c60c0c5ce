import { describeThrown, quoteField, RingwayError } from '@ringway/contract';
import type { Schema, SchemaResult } from '@ringway/options';

/** Passes a decoded value through a schema. It rejects with `INVALID_VALUE` if the value fails, or the schema throws. */
export async function conform(value: unknown, schema: Schema | undefined): Promise<unknown> {
  if (!schema || value === undefined) return value;
  let result: SchemaResult<unknown>;
  try {
    result = await schema['~standard'].validate(value);
  } catch (cause) {
    throw new RingwayError('INVALID_VALUE', `The value's schema threw: ${describeThrown(cause)}`, { cause });
  }
  if (!result.issues) return result.value;
  const steps = result.issues[0]?.path?.map((step) => quoteField((step as { key?: unknown }).key ?? step)) ?? [];
  // The schema's own words may quote the value.
  const message = `The value fails its schema at value${steps.slice(0, 24).join('')}. The error's cause lists the issues`;
  throw new RingwayError('INVALID_VALUE', message, { cause: result.issues });
}
