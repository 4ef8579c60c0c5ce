import type { Attributes } from '@opentelemetry/api';
import { RingwayError } from '@ringway/contract';
import type { LoadEvent, RequestEvent } from '@ringway/core';

/** What spans and metrics share. Each has few distinct values, so keys and namespaces are not among them. */
export function requestAttributes(event: RequestEvent): Attributes {
  const { backend, database, command, host, port, node, error } = event;
  return {
    'db.system.name': backend,
    'db.operation.name': operationName(event),
    ...(command && { 'db.query.summary': command.toUpperCase() }),
    ...(database !== undefined && { 'db.namespace': String(database) }),
    ...(error?.replyCode && { 'db.response.status_code': error.replyCode }),
    ...(backend !== 'memory' && { 'server.address': host }),
    ...(port > 0 && { 'server.port': port }),
    'ringway.node.name': node,
    ...(error && { 'error.type': error.code }),
  };
}

/** The conventions ask for Redis's own command. Other stores have only Ringway's name for the request. */
export function operationName({ command, operation }: RequestEvent): string {
  return command?.toUpperCase() ?? operation;
}

export function loadAttributes({ failed, error }: LoadEvent): Attributes {
  return failed ? { 'error.type': errorType(error) } : {};
}

function errorType(error: unknown): string {
  if (error instanceof RingwayError) return error.code;
  // A subclass that does not set `name` would pass for a plain Error.
  if (error instanceof Error) return error.name === 'Error' ? error.constructor.name : error.name;
  return '_OTHER';
}
