import { element } from '@ringway/cli';
import { drawSheet, FAINT_INK, GRID, text, WIDTH } from './sheet.ts';

export interface BarRow {
  readonly name: string;
  /** One for each column; `undefined` leaves a gap. */
  readonly values: readonly (number | undefined)[];
  /** For the rows that the chart is about. */
  readonly bold?: boolean | undefined;
}

export interface BarGroup {
  readonly name: string;
  readonly rows: readonly BarRow[];
}

/** Small panels of horizontal bars, one for each group and column. Each panel has its own scale, from 0. */
export interface BarChart {
  readonly title: string;
  readonly note: string;
  readonly columns: readonly string[];
  readonly groups: readonly BarGroup[];
  readonly format: (value: number) => string;
}

const MARGIN = 20;
const BARS_LEFT = 190;
const VALUE_ROOM = 58;
const ROW = 22;
const BOLD = { 'font-weight': 'bold' };

export function drawBarChart(chart: BarChart): string {
  const columnWidth = (WIDTH - BARS_LEFT) / chart.columns.length;
  const leftOf = (column: number): number => BARS_LEFT + column * columnWidth;
  const parts = [text(MARGIN, 30, chart.title, { 'font-size': 16, ...BOLD })];
  let y = 44;
  for (const { name, rows } of chart.groups) {
    y += ROW;
    parts.push(
      text(MARGIN, y, name, BOLD),
      ...chart.columns.map((column, i) => text(leftOf(i), y, column, { fill: FAINT_INK })),
      element('line', { x1: MARGIN, y1: y + 6, x2: WIDTH - MARGIN, y2: y + 6, stroke: GRID }),
    );
    y += 4;
    for (const row of rows) {
      y += ROW;
      parts.push(text(MARGIN, y, row.name));
      for (const [column, value] of row.values.entries()) {
        if (value === undefined) continue;
        const most = Math.max(...rows.map(({ values }) => values[column] ?? 0));
        const width = most > 0 ? ((columnWidth - VALUE_ROOM) * value) / most : 0;
        parts.push(
          element('rect', { x: leftOf(column), y: y - 12, width, height: 15, fill: row.bold ? '#0072b2' : '#b1b8c0' }),
          text(leftOf(column) + width + 5, y, chart.format(value), { 'font-size': 12, ...(value === most && BOLD) }),
        );
      }
    }
    y += 12;
  }
  const height = y + 34;
  parts.push(text(MARGIN, height - 16, chart.note, { 'font-size': 11, fill: FAINT_INK }));
  return drawSheet(chart.title, height, parts);
}
