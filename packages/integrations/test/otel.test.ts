import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { metrics, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { PrometheusExporter } from '@opentelemetry/exporter-prometheus';
import { MeterProvider } from '@opentelemetry/sdk-metrics';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { createCache, createRouter } from 'ringway';
import { instrument } from 'ringway/otel';
import { startFleet } from 'ringway/testing';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { converse, redis, startNode } from '../../../test/stores/rig.ts';
import { BACKENDS, useFleet } from './backends.ts';

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
beforeEach(() => exporter.reset());

function spans() {
  return exporter.getFinishedSpans().filter((span) => span.instrumentationScope.name === 'ringway');
}

/** Runs `work` inside a span of the application, and gives that span's id. */
function inSpan(work: () => Promise<unknown>) {
  return trace.getTracer('app').startActiveSpan('request', async (span) => {
    await work();
    span.end();
    return span.spanContext().spanId;
  });
}

/** A meter provider whose metrics are scraped over HTTP, as Prometheus would. */
async function startPrometheus() {
  const reader = new PrometheusExporter({ preventServerStart: true });
  const meterProvider = new MeterProvider({ readers: [reader] });
  const server = createServer((request, response) => reader.getMetricsRequestHandler(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const scrape = async () => (await fetch(`http://127.0.0.1:${server.address().port}/metrics`)).text();
  /** The sum of the samples of one metric that have all these labels, if there are any. */
  const sum = async (metric: string, ...labels: string[]) => {
    const values = (await scrape())
      .split('\n')
      .filter((line) => line.split(/[{ ]/)[0] === metric && labels.every((label) => line.includes(label)))
      .map((line) => Number(line.split(' ').at(-1)));
    return values.length === 0 ? undefined : values.reduce((a, b) => a + b);
  };
  return { meterProvider, scrape, sum };
}

describe.each(BACKENDS)('on %s', (backend) => {
  const fleet = useFleet(backend);

  test("a router's request is a client span with the conventional attributes", async () => {
    await using router = await createRouter(fleet.url, { timeout: '5s' });
    instrument(router);
    await router.get('k');

    const owner = fleet.nodes.find(({ address }) => address === router.locate('k')[0]);
    expect(spans()).toHaveLength(1);
    const operation = backend === 'redis' ? 'GET' : 'get';
    expect(spans()[0]).toMatchObject({ name: `${operation} ${owner.address}`, kind: SpanKind.CLIENT });
    expect(spans()[0].attributes).toEqual({
      'db.system.name': backend,
      'db.operation.name': operation,
      ...(backend === 'redis' && { 'db.query.summary': 'GET', 'db.namespace': '0' }),
      'server.address': owner.host,
      'server.port': owner.port,
      'ringway.node.name': owner.address,
    });
  });

  test('concurrent callers that share connections each get their own requests and load as children', async () => {
    const cache = await fleet.open();
    instrument(cache, { includeKeys: true });
    const keys = Array.from({ length: 10 }, () => randomUUID());
    const parents = await Promise.all(keys.map((key) => inSpan(() => cache.getOrLoad(key, () => sleep(5, 'v')))));

    for (const [index, key] of keys.entries()) {
      const children = spans().filter((span) => span.parentSpanContext?.spanId === parents[index]);
      expect(children.map(({ name }) => name.split(' ')[0])).toEqual(
        backend === 'redis' ? ['GET', 'EVAL', 'ringway', 'EVAL'] : ['get', 'put', 'ringway', 'put'],
      );
      for (const { attributes } of children)
        expect(attributes['ringway.key'] ?? attributes['ringway.keys'][0]).toBe(key);
    }
  });

  test('a failed node shows in the span, the histogram and the metrics of its state', async () => {
    const { meterProvider, sum } = await startPrometheus();
    // A fixed fleet has no connection yet, so its one request is refused rather than cut short.
    const { cache, cut } = await fleet.openBehindProxies({ coordinate: false });
    instrument(cache, { meterProvider });
    await cut();
    await cache.delete('k');

    expect(spans()[0].status.code).toBe(SpanStatusCode.ERROR);
    expect(spans()[0].attributes['error.type']).toBe('UNREACHABLE');
    expect(await sum('db_client_operation_duration_count', 'error_type="UNREACHABLE"')).toBe(1);
    await expect.poll(() => sum('ringway_node_status', 'ringway_node_state="down"')).toBe(1);
    expect(await sum('ringway_node_status', 'ringway_node_state="up"')).toBe(1);
    expect(await sum('ringway_node_transitions_total', 'ringway_node_state="down"')).toBe(1);
    expect(await sum('ringway_node_deferred')).toBe(1);
    expect(await sum('ringway_unconfirmed_writes_total')).toBe(1);
  });

  test('Prometheus sees the reads, loads and requests that were made', async () => {
    const { meterProvider, sum } = await startPrometheus();
    const cache = await fleet.open({ local: { ttl: '1h' } });
    instrument(cache, { meterProvider });
    const key = randomUUID();
    await cache.getOrLoad(key, () => sleep(30, 'v'));
    for (let i = 0; i < 2; i++) await cache.get(key, { local: false });
    for (let i = 0; i < 3; i++) await cache.get(key);

    const reads = (result: string) => sum('ringway_reads_total', `ringway_read_result="${result}"`);
    expect([await reads('miss'), await reads('fleet_hit'), await reads('local_hit')]).toEqual([1, 2, 3]);
    const requests = (operation: string) =>
      sum('db_client_operation_duration_count', `db_system_name="${backend}"`, `db_operation_name="${operation}"`);
    const counts = backend === 'redis' ? { GET: 3, EVAL: 2 } : { get: 3, put: 2 };
    for (const [operation, count] of Object.entries(counts)) expect(await requests(operation)).toBe(count);
    expect(await sum('ringway_local_entries')).toBe(1);
    // The unit is seconds.
    expect(await sum('ringway_load_duration_bucket', 'le="0.01"')).toBe(0);
    expect(await sum('ringway_load_duration_bucket', 'le="10"')).toBe(1);
    const medians = cache.stats().nodes.flatMap(({ latencyMs }) => latencyMs?.p50 ?? []);
    const medianSum = medians.reduce((total, medianMs) => total + medianMs / 1000, 0);
    expect(await sum('ringway_node_latency', 'ringway_quantile="0.5"')).toBeCloseTo(medianSum, 6);
  });
});

test("a load's span covers the time that the loader ran", async () => {
  await using cache = await createCache('memory://');
  instrument(cache);
  const now = () => performance.timeOrigin + performance.now();
  const times = [now()];
  await cache.namespace('products').getOrLoadMany(['a', 'b'], async () => {
    times.push(now());
    await sleep(20);
    times.push(now());
    return new Map();
  });
  times.push(now());

  const load = spans().find(({ name }) => name === 'ringway load');
  const [start, end] = [load.startTime, load.endTime].map(([seconds, nanos]) => seconds * 1e3 + nanos / 1e6);
  const expected = [times[0], start, times[1], times[2], end, times[3]];
  expect(expected.toSorted((a, b) => a - b)).toEqual(expected);
  expect(load.attributes).toEqual({ 'ringway.namespace': 'products', 'ringway.key.count': 2 });
});

test.each([false, true])(
  "with includeKeys %s, that decides whether spans hold a key or a loader's message",
  async (includeKeys) => {
    const { meterProvider, scrape } = await startPrometheus();
    await using cache = await createCache('memory://');
    instrument(cache, { meterProvider, ...(includeKeys && { includeKeys }) });
    class NoSuchUser extends Error {}
    const load = () => Promise.reject(new NoSuchUser('no user ada@example.com'));
    await expect(cache.getOrLoad('ada@example.com', load)).rejects.toThrow(NoSuchUser);

    expect(spans().length).toBeGreaterThan(2);
    for (const { name, attributes, status, events } of spans()) {
      expect(JSON.stringify([name, attributes, status, events]).includes('ada@')).toBe(includeKeys);
    }
    expect(spans().find(({ name }) => name === 'ringway load').status.code).toBe(SpanStatusCode.ERROR);
    expect(await scrape()).toContain('error_type="NoSuchUser"');
    expect(await scrape()).not.toContain('ada@');
  },
);

test('requireParentSpan drops the spans of work outside any trace, and keeps its metrics', async () => {
  const { meterProvider, sum } = await startPrometheus();
  await using cache = await createCache('memory://');
  instrument(cache, { meterProvider, requireParentSpan: true });
  await cache.get('outside');
  const parent = await inSpan(() => cache.get('inside'));

  expect(spans().map((span) => span.parentSpanContext?.spanId)).toEqual([parent]);
  expect(await sum('db_client_operation_duration_count')).toBe(2);
});

test('reads and loads are labelled with their namespace', async () => {
  const { meterProvider, sum } = await startPrometheus();
  await using cache = await createCache('memory://');
  instrument(cache, { meterProvider });
  const users = cache.namespace('users', { audit: 1, auditGrace: 1 });
  await users.getOrLoad('7', () => 'old');
  await users.getOrLoad('7', () => 'new');
  await cache.get('7');

  await expect.poll(() => sum('ringway_mismatches_total')).toBe(1);
  const inUsers = (metric, ...labels) => sum(metric, 'ringway_namespace="users"', ...labels);
  expect(await inUsers('ringway_reads_total', 'ringway_read_result="miss"')).toBe(1);
  expect(await inUsers('ringway_reads_total', 'ringway_miss_reason="empty"')).toBe(1);
  expect(await inUsers('ringway_reads_total', 'ringway_read_result="fleet_hit"')).toBe(1);
  expect([await inUsers('ringway_loads_total'), await sum('ringway_audits_total')]).toEqual([3, 1]);
  expect(await sum('ringway_reads_total')).toBe(3);
});

test('names keep two caches apart on the global meter provider', async () => {
  const { meterProvider, sum } = await startPrometheus();
  metrics.setGlobalMeterProvider(meterProvider);
  onTestFinished(() => metrics.disable());
  await using pages = await createCache('memory://');
  await using users = await createCache('memory://');
  instrument(pages, { name: 'pages' });
  instrument(users, { name: 'users' });
  await pages.get('a');
  await users.getMany(['a', 'b']);

  expect(await sum('ringway_reads_total', 'ringway_name="pages"')).toBe(1);
  expect(await sum('ringway_reads_total', 'ringway_name="users"')).toBe(2);
});

test('the function that instrument gives stops spans and metrics', async () => {
  const { meterProvider, sum } = await startPrometheus();
  await using cache = await createCache('memory://');
  const stop = instrument(cache, { meterProvider });
  await cache.get('k');
  expect(await sum('ringway_reads_total')).toBe(1);
  stop();
  await cache.getOrLoad('k', () => 'v');

  expect(spans()).toHaveLength(1);
  expect(await sum('db_client_operation_duration_count')).toBe(1);
  expect(await sum('ringway_reads_total')).not.toBe(2);
});

test('a failed node still gives its process warning', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  await using fleet = await startFleet({ backend: 'memcached', nodes: 1 });
  await using cache = await createCache(fleet.url, { timeout: '10s', coordinate: false });
  instrument(cache);
  await fleet.nodes[0].kill();
  await cache.get('k');
  await expect
    .poll(() => warn.mock.calls)
    .toEqual([[expect.stringContaining(fleet.nodes[0].address), 'RingwayWarning']]);
});

test('a misspelt option is refused', async () => {
  await using cache = await createCache('memory://');
  expect(() => instrument(cache, { include_keys: true })).toThrow(/did you mean includeKeys/);
});

test("a Redis span has the command, the database, and the server's code for an error", async () => {
  const node = await startNode(redis);
  await converse(node, 'select 3\r\nrpush list a');
  await using router = await createRouter(`redis://${node.address}/3`, { timeout: '10s' });
  instrument(router);
  await Promise.all([router.set('k', '1'), router.touch('k', '1m'), router.increment('k'), router.delete('j')]);
  await expect(router.get('list')).rejects.toMatchObject({ code: 'REFUSED', replyCode: 'WRONGTYPE' });

  const names = ['db.operation.name', 'db.query.summary', 'db.namespace', 'db.response.status_code'];
  expect(
    spans()
      .map(({ attributes }) => names.flatMap((name) => attributes[name] ?? []).join(' '))
      .sort(),
  ).toEqual(['DEL DEL 3', 'EVAL EVAL 3', 'GET GET 3 WRONGTYPE', 'PEXPIRE PEXPIRE 3', 'SET SET 3']);
});

test('a span on a Redis Cluster has the command too', async () => {
  await using fleet = await startFleet({ backend: 'redis+cluster', shards: 1, replicas: 0 });
  await using router = await createRouter(fleet.url, { timeout: '10s' });
  instrument(router);
  await router.set('k', 'v');
  await router.get('k');
  expect(spans().map(({ attributes }) => attributes['db.query.summary'])).toEqual(['SET', 'GET']);
});
