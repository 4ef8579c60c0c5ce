import { styleText } from 'node:util';
import stringWidth from 'string-width';
import { printable } from './printable.ts';

/** As much of `process` as a command uses. Merely opening `stdin` can keep a process alive. */
export type Io = Pick<NodeJS.Process, 'stdin' | 'stdout' | 'stderr' | 'env' | 'on' | 'off'>;

export type Style = 'bold' | 'dim' | 'green' | 'yellow' | 'red';
export type Text = string | { readonly text: string; readonly style: Style };

export interface Column<Row> {
  readonly title: string;
  readonly align?: 'right';
  cell(row: Row): Text;
}

const CLEAR_LINE = '\r\x1b[K';
const CLEAR_SCREEN = '\x1b[H\x1b[J';
/** A longer cell pushes the rest of its own row along, and leaves the other rows alone. */
const MAX_COLUMN_WIDTH = 100;

/** The only way out for a command's results. It escapes all text, so callers never have to. */
export class Terminal {
  readonly #io: Io;
  readonly #json: boolean;
  #showsProgress = false;

  constructor(io: Io, json: boolean) {
    this.#io = io;
    this.#json = json;
  }

  /** Prints `result` as one line of JSON, with `null` for what is unknown, or else lets `show` print it for people. */
  report(result: object, show: () => void): void {
    this.#endProgress();
    if (!this.#json) show();
    else this.#io.stdout.write(`${printable(JSON.stringify(result, (_, value) => value ?? null))}\n`);
  }

  fail(code: string, message: string): void {
    const { stderr } = this.#io;
    this.report({ error: { code, message } }, () =>
      stderr.write(`${this.#paint({ text: 'error:', style: 'red' }, stderr)} ${printable(message)}\n`),
    );
  }

  /** For people, and kept out of a pipe. JSON leaves it out, so a result must hold its warnings too. */
  warn(message: string): void {
    if (this.#json) return;
    const { stderr } = this.#io;
    this.#endProgress();
    stderr.write(`${this.#paint({ text: 'warning:', style: 'yellow' }, stderr)} ${printable(message)}\n`);
  }

  /** One line, never broken, so that it can be copied. */
  line(...parts: Text[]): void {
    this.#io.stdout.write(`${parts.map((part) => this.#paint(part)).join('')}\n`);
  }

  /** A line that comes before the result, and that JSON leaves out. */
  aside(...parts: Text[]): void {
    if (!this.#json) this.line(...parts);
  }

  /** Prose, which on a terminal breaks between words. */
  paragraph(text: string, indent = ''): void {
    const { isTTY, columns } = this.#io.stdout;
    const width = isTTY && columns ? columns - indent.length : Infinity;
    let line = '';
    for (const word of text.split(' ')) {
      const longer = line === '' ? word : `${line} ${word}`;
      const fits = line === '' || stringWidth(printable(longer)) <= width;
      if (!fits) this.line(indent, line);
      line = fits ? longer : word;
    }
    this.line(indent, line);
  }

  table<Row>(rows: readonly Row[], columns: readonly Column<Row>[]): void {
    const padded = columns.map(({ title, align, cell }) => {
      const cells = [{ text: title, style: 'bold' } as const, ...rows.map(cell)].map((text) => this.#paint(text));
      const width = cells.reduce((most, text) => Math.min(Math.max(most, stringWidth(text)), MAX_COLUMN_WIDTH), 0);
      return cells.map((text) => {
        const gap = ' '.repeat(Math.max(0, width - stringWidth(text)));
        return align === 'right' ? gap + text : text + gap;
      });
    });
    for (let row = 0; row <= rows.length; row++) {
      const line = padded.map((cells) => cells[row]).join('  ');
      this.#io.stdout.write(`${line.trimEnd()}\n`);
    }
  }

  /** Shows `text` in place of the last progress, until there is a result. */
  progress(text: string): void {
    const { stderr } = this.#io;
    if (!this.#obeysCodes(stderr)) return;
    this.#showsProgress = true;
    stderr.write(CLEAR_LINE + printable(text));
  }

  /** Starts a new screen on a terminal, and a new paragraph elsewhere. */
  turnPage(): void {
    const { stdout } = this.#io;
    stdout.write(this.#obeysCodes(stdout) ? CLEAR_SCREEN : '\n');
  }

  #endProgress(): void {
    if (this.#showsProgress) this.#io.stderr.write(CLEAR_LINE);
    this.#showsProgress = false;
  }

  #obeysCodes(stream: NodeJS.WriteStream): boolean {
    return stream.isTTY === true && this.#io.env.TERM !== 'dumb';
  }

  #paint(part: Text, stream: NodeJS.WriteStream = this.#io.stdout): string {
    if (typeof part === 'string') return printable(part);
    const text = printable(part.text);
    const coloured = this.#obeysCodes(stream) && !this.#io.env.NO_COLOR;
    return coloured ? styleText(part.style, text, { validateStream: false }) : text;
  }
}
