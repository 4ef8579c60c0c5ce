import { invalidOption } from '@ringway/options';
import { identifier, isStorable, literal, sqlName } from './quote.ts';

const PIECE = /\{\{|\}\}|\{([^{}]+)\}|[^{}]+|[{}]/g;
const WANTED = "text such as 'product:{id}', with {{ and }} for a brace itself";

/**
 * A key or a tag with columns in it, such as `product:{id}`. Its expressions are for the row called `changed`, and are
 * NULL if one of the columns is. They differ for a few types: a cast adds `/32` to an `inet`, and trims a `char(n)`.
 */
export interface Template {
  readonly text: string;
  /** The columns that it names. */
  readonly columns: readonly string[];
  /** With each column as a client receives it. */
  readonly received: string;
  /** With each column cast to text. */
  readonly cast: string;
}

export function templates(value: unknown, option: string): Template[] {
  return (Array.isArray(value) ? value : [value]).map((text) => parseTemplate(text, `Each of ${option}`));
}

function parseTemplate(text: unknown, owner: string): Template {
  if (!isStorable(text)) throw invalidOption(owner, WANTED, text);
  const pieces = [...text.matchAll(PIECE)];
  const expression = (spell: (column: string) => string): string =>
    pieces
      .map(([piece, column]) => {
        if (piece === '{' || piece === '}') throw invalidOption(owner, WANTED, text);
        if (column === undefined) return literal(piece === '{{' || piece === '}}' ? piece.slice(1) : piece);
        return `${spell(`changed.${identifier(sqlName(column, 'A column'))}`)} COLLATE "C"`;
      })
      .join(' || ');
  return {
    text,
    columns: pieces.flatMap(([, column]) => column ?? []),
    received: expression(asReceived),
    cast: expression((column) => `${column}::text`),
  };
}

/** `concat` gives a type's output. It is `t` or `f` for a boolean, which `pg` makes `true` or `false`, and empty for NULL. */
function asReceived(column: string): string {
  return `coalesce(nullif(nullif(nullif(concat(${column}) COLLATE "C", 't'), 'f'), ''), ${column}::text)`;
}
