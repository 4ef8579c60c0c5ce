import { type Attributes, element, pixels } from '@ringway/cli';
import { type Axis, fitScale, type Scale } from './scale.ts';
import { drawSheet, FAINT_INK, GRID, text } from './sheet.ts';

export interface Series {
  readonly name: string;
  readonly points: readonly (readonly [x: number, y: number])[];
  /** `'bold'` for the line that the chart is about; `'dashed'` for a limit or a baseline. */
  readonly style?: 'bold' | 'dashed' | undefined;
}

export interface LineChart {
  readonly title: string;
  /** One small line under the chart, for a method or a credit. */
  readonly note?: string | undefined;
  readonly x: Axis;
  readonly y: Axis;
  readonly series: readonly Series[];
}

const PLOT = { left: 76, right: 640, top: 48, bottom: 448 };
const COLOURS = ['#0072b2', '#d55e00', '#8c564b', '#009e73', '#cc79a7', '#e69f00', '#6a3dc4', '#56b4e9', '#7f7f7f'];
const LEGEND_ROW = 22;

export function drawLineChart(chart: LineChart): string {
  const points = chart.series.flatMap((series) => series.points);
  const x = fitScale(
    chart.x,
    points.map((point) => point[0]),
  );
  const y = fitScale(
    chart.y,
    points.map((point) => point[1]),
  );
  const height = PLOT.bottom + (chart.note === undefined ? 60 : 84);
  const parts = [
    text(PLOT.left, 28, chart.title, { 'font-size': 16, 'font-weight': 'bold' }),
    ...drawAxes(chart, x, y),
    ...chart.series.map((series, i) => drawSeries(series, strokeOf(series, i), x, y)),
    ...drawLegend(chart.series),
  ];
  if (chart.note !== undefined)
    parts.push(text(PLOT.left, height - 14, chart.note, { 'font-size': 11, fill: FAINT_INK }));
  return drawSheet(chart.title, height, parts);
}

function drawAxes(chart: LineChart, x: Scale, y: Scale): string[] {
  const { left, right, top, bottom } = PLOT;
  const centred = { 'text-anchor': 'middle' };
  return [
    ...x.ticks.flatMap((tick) => {
      const at = across(x, tick.value);
      return [line(at, top, at, bottom, { stroke: GRID }), text(at, bottom + 20, tick.text, centred)];
    }),
    ...y.ticks.flatMap((tick) => {
      const at = down(y, tick.value);
      return [line(left, at, right, at, { stroke: GRID }), text(left - 8, at + 4, tick.text, { 'text-anchor': 'end' })];
    }),
    text((left + right) / 2, bottom + 44, chart.x.label, centred),
    text(-(top + bottom) / 2, 20, chart.y.label, { ...centred, transform: 'rotate(-90)' }),
  ];
}

function drawSeries(series: Series, stroke: Attributes, x: Scale, y: Scale): string {
  const corners = series.points.map((point) => `${pixels(across(x, point[0]))},${pixels(down(y, point[1]))}`);
  // A line from a lone point to itself shows as a dot.
  const points = (corners.length === 1 ? [...corners, ...corners] : corners).join(' ');
  return element('polyline', {
    points,
    fill: 'none',
    'stroke-linejoin': 'round',
    'stroke-linecap': 'round',
    ...stroke,
  });
}

/** Lists the lines from highest to lowest on average, so that colour is not the only way to tell them apart. */
function drawLegend(all: readonly Series[]): string[] {
  const level = ({ points }: Series): number => points.reduce((sum, point) => sum + point[1] / points.length, 0);
  return [...all.entries()]
    .sort(([, a], [, b]) => level(b) - level(a))
    .flatMap(([i, series], row) => {
      const at = PLOT.top + 8 + row * LEGEND_ROW;
      return [
        line(PLOT.right + 14, at, PLOT.right + 38, at, strokeOf(series, i)),
        text(PLOT.right + 44, at + 4, series.name),
      ];
    });
}

function strokeOf({ style }: Series, index: number): Attributes {
  const stroke = COLOURS[index % COLOURS.length] as string;
  if (style === 'dashed') return { stroke, 'stroke-width': 1.5, 'stroke-dasharray': '6 4' };
  return { stroke, 'stroke-width': style === 'bold' ? 3 : 1.5 };
}

function across(scale: Scale, value: number): number {
  return PLOT.left + scale.share(value) * (PLOT.right - PLOT.left);
}

function down(scale: Scale, value: number): number {
  return PLOT.bottom - scale.share(value) * (PLOT.bottom - PLOT.top);
}

function line(x1: number, y1: number, x2: number, y2: number, attributes: Attributes): string {
  return element('line', { x1, y1, x2, y2, ...attributes });
}
