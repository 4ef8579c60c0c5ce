import { expect, test } from 'vitest';
import { drawChart } from '../src/report/chart.ts';
import { formatReport } from '../src/report/report.ts';

const machine = { hardware: '2 cores', loadAverage: 0, versions: { Node: '20' } };

function race(suite, target, rates) {
  return {
    kind: 'race',
    suite,
    inFlight: 32,
    durationMs: 100,
    comparisons: [{ title: 'Router', ours: 'Ringway Redis', peers: ['node-redis', 'ioredis'], target }],
    entrants: Object.entries(rates).map(([client, rounds]) => ({
      job: { kind: 'requests', client, work: 'get', valueBytes: 100, batch: 1, keys: 10 },
      samples: rounds.map((perSecond) => ({ perSecond, cpuUs: 1200 / perSecond, p50Us: 10, p99Us: 20 })),
    })),
  };
}

const AHEAD = { 'Ringway Redis': [300, 400, 600], 'node-redis': [50, 50, 50], ioredis: [100, 200, 150] };
const BEHIND = { 'Ringway Redis': [100], 'node-redis': [200], ioredis: [50] };

test('a detail is judged against the fastest peer, and less CPU counts as better', () => {
  const report = (target) => formatReport({ machine, outcomes: [race('details', target, AHEAD)] });
  expect(report(3)).toContain(
    '| Router | ioredis, the fastest of 2 | 3×: met | 3.00× (2.00–4.00)<br>400 vs 150 | 3.00× (2.00–4.00)<br>3 µs vs 8 µs |',
  );
  expect(report(3.01)).toContain('3.01×: **missed**');
});

test('a target is judged by CPU, against the peer that needs least, even if another is faster', () => {
  const report = (target) => {
    const outcome = race('targets', target, {
      'Ringway Redis': [300, 300],
      'node-redis': [50, 50],
      ioredis: [600, 600],
    });
    const cpuUs = [
      [4, 4],
      [6, 10],
      [20, 20],
    ];
    for (const [i, entrant] of outcome.entrants.entries()) {
      entrant.samples = entrant.samples.map((sample, round) => ({
        ...sample,
        cpuUs: cpuUs[i][round],
        serverCpuUs: i + 1,
      }));
    }
    return formatReport({ machine, outcomes: [outcome] });
  };
  expect(report(2)).toContain('| Router | node-redis | 2.00× (1.50–2.50) | 2×: met | 4 (1) | 8 (2) | 300 vs 50 |');
  expect(report(2.01)).toContain('2.01×: **missed**');
  expect(report(2)).toContain('2 cores, Node 20;');
});

test('a case that a peer wins is counted and stands out', () => {
  const report = formatReport({ machine, outcomes: [race('matrix', undefined, BEHIND)] });
  expect(report).toContain('A peer wins 1 of 1 cases');
  expect(report).toContain('| Get, 100 B | **0.50×** (0.50–0.50) |');
});

test('a figure past its limit is missed, and a failed case is listed', () => {
  const figure = { kind: 'figure', suite: 'scaling', title: 'Start', unit: ' ms', atMost: 100, detail: 'cold' };
  const failure = { kind: 'failure', suite: 'matrix', message: 'matrix get: a miss' };
  const report = formatReport({ machine, outcomes: [{ ...figure, value: 100 }, { ...figure, value: 101 }, failure] });
  expect(report).toContain('| Start | 100 ms | 100 ms: met | cold |\n| Start | 101 ms | 100 ms: **missed** | cold |');
  expect(report).toContain('## Failed cases\n\n- matrix get: a miss');
});

test("the chart's bars are in proportion to the rates", () => {
  const svg = drawChart({ machine, outcomes: [race('matrix', undefined, BEHIND)] });
  const widths = [...svg.matchAll(/<rect x=[^>]* width="([\d.]+)"/g)].map(([, width]) => Number(width));
  expect(widths.map((width) => width / widths[0])).toEqual([1, 2, 0.5]);
  expect(() => drawChart({ machine, outcomes: [] })).toThrow('matrix get 32');
});
