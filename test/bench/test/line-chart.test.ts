import { expect, it } from 'vitest';
import { drawLineChart } from '../src/chart/line-chart.ts';
import { fitScale } from '../src/chart/scale.ts';

const chartOf = (points, name = 'line') => ({
  title: name,
  note: name,
  x: { label: name },
  y: { label: name, format: () => name },
  series: [{ name, points }],
});

it.each([
  [{}, [0.12, 0.58], [0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6]],
  [{ include: 0 }, [950, 1_100], [0, 200, 400, 600, 800, 1_000, 1_200]],
  [{ scale: 'log' }, [100, 3_000], [100, 200, 500, 1_000, 2_000, 5_000]],
  [{ scale: 'log' }, [3, 70_000], [1, 10, 100, 1_000, 10_000, 100_000]],
])('gives an axis %o over %j round ticks', (axis, values, ticks) => {
  expect(fitScale({ label: '', ...axis }, values).ticks.map((tick) => tick.value)).toEqual(ticks);
});

it('refuses values that it cannot place', () => {
  expect(() => fitScale({ label: 'Size', scale: 'log' }, [0, 1])).toThrow(/"Size" needs/);
  expect(() => drawLineChart(chartOf([[1, NaN]]))).toThrow(/finite/);
  expect(() => drawLineChart(chartOf([]))).toThrow(/finite/);
});

it('draws larger values further right and higher, and a lone point in the middle', () => {
  const rising = [0, 10].map((n) => [n, n]);
  expect(drawLineChart(chartOf(rising))).toContain('points="76,448 640,48"');
  expect(drawLineChart(chartOf([[3, 3]]))).toContain('points="358,248 358,248"');
});

it('keeps every label as text', () => {
  const svg = drawLineChart(chartOf([[1, 1]], '<b>"R&D"\u0007'));
  expect(svg).toContain('&#60;b&#62;&#34;R&#38;D&#34;\uFFFD');
  expect(svg).not.toContain('<b>');
});
