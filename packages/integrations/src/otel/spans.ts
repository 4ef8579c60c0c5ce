import { type Attributes, SpanKind, SpanStatusCode, type Tracer, trace } from '@opentelemetry/api';
import { messageOf } from '@ringway/contract';
import type { LoadEvent, RequestEvent } from '@ringway/core';
import { loadAttributes, operationName, requestAttributes } from './attributes.ts';

/** A batch may hold thousands of keys. */
const MAX_KEYS_IN_SPAN = 100;

export interface SpanSettings {
  readonly includeKeys: boolean;
  readonly requireParentSpan: boolean;
  readonly common: Attributes;
}

/** Makes a span of work that has just ended. Its event arrives in the caller's context, which gives the parent. */
export class Spans {
  readonly #tracer: Tracer;
  readonly #settings: SpanSettings;

  constructor(tracer: Tracer, settings: SpanSettings) {
    this.#tracer = tracer;
    this.#settings = settings;
  }

  request(event: RequestEvent): void {
    const { node, key, error } = event;
    const attributes = { ...requestAttributes(event), ...(this.#settings.includeKeys && { 'ringway.key': key }) };
    this.#record(`${operationName(event)} ${node}`, SpanKind.CLIENT, event, attributes, error);
  }

  load(event: LoadEvent): void {
    const { namespace, keys, error } = event;
    const attributes = {
      ...loadAttributes(event),
      ...(namespace !== undefined && { 'ringway.namespace': namespace }),
      'ringway.key.count': keys.length,
      ...(this.#settings.includeKeys && { 'ringway.keys': keys.slice(0, MAX_KEYS_IN_SPAN) }),
    };
    this.#record('ringway load', SpanKind.INTERNAL, event, attributes, error);
  }

  #record(
    name: string,
    kind: SpanKind,
    { startedAt, durationMs }: RequestEvent | LoadEvent,
    attributes: Attributes,
    error: unknown,
  ): void {
    const { includeKeys, requireParentSpan, common } = this.#settings;
    if (requireParentSpan && !trace.getActiveSpan()) return;
    const span = this.#tracer.startSpan(name, { kind, startTime: startedAt, attributes: { ...common, ...attributes } });
    if ('error.type' in attributes) {
      // A message may quote a key, as in "no user with id 42".
      span.setStatus({ code: SpanStatusCode.ERROR, ...(includeKeys && { message: messageOf(error) }) });
    }
    span.end(startedAt + durationMs);
  }
}
