/** A row is a read only if this column holds one of these values, which are in lower case. */
export interface Condition {
  readonly column: string;
  readonly values: readonly string[];
}

/** What the user has said about a trace. */
export interface Hints {
  readonly format?: string | undefined;
  /** A table's column, by its heading or its number from 1; or a field of JSON. */
  readonly column?: string | undefined;
  readonly delimiter?: string | undefined;
  readonly where?: readonly Condition[] | undefined;
}

/** Takes each line of one trace that is not blank, in order, and tells the tally what became of it. */
export interface Reader {
  read(text: string, line: number): void;
  end?(): void | Promise<void>;
}
