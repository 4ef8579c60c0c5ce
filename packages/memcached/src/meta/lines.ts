import { RESERVED_PREFIX } from '@ringway/contract';
import { type Chunk, Output } from '@ringway/wire';
import { type Command, tagAfter } from '../command.ts';
import type { OwnCas } from './own-cas.ts';

/**
 * Longer than a binary header, so that a server which speaks only binary hangs up instead of waiting for more.
 * Before memcached 1.6.18, an `mg` must have a flag.
 */
const PING = `mg ${RESERVED_PREFIX}connection-check t`;
const USUAL_LINE_BYTES = 64;

/**
 * The lines and values of a batch, tagged from `firstTag` on.
 *
 * Only a router's reads ask for the item's flags. Its adds use the classic command, because an `ms` that finds no
 * memory deletes the key's old value in any mode. To a cache that is an eviction, and it needs the version from `ms`.
 */
export function encodeLines(
  commands: readonly Command[],
  firstTag: number,
  forRouter: boolean,
  ownCas: OwnCas,
): Chunk[] {
  const out = new Output(commands, USUAL_LINE_BYTES);
  let tag = firstTag;
  for (const command of commands) {
    out.text(lineOf(command, tag, forRouter, ownCas));
    tag = tagAfter(tag);
    const { value } = command.operands;
    if (value !== undefined) out.value(value).text('\r\n');
  }
  return out.finish();
}

function lineOf({ verb, key, size, operands }: Command, tag: number, forRouter: boolean, ownCas: OwnCas): string {
  if (verb === 'get') return forRouter ? `mg ${key} v c f O${tag}\r\n` : `mg ${key} v c O${tag}\r\n`;
  if (verb === 'peek') return `mg ${key} v O${tag}\r\n`;
  const { expiry, cas, flags = 0, delta = 0 } = operands;
  const stamp = verb === 'delete' || verb === 'touch' ? '' : ownCas.nextFlag();
  const ending = cas === undefined ? `${stamp}O${tag}\r\n` : `${stamp}C${cas} O${tag}\r\n`;
  switch (verb) {
    case 'overwrite':
      return flags === 0
        ? `ms ${key} ${size} T${expiry} ${ending}`
        : `ms ${key} ${size} T${expiry} F${flags} ${ending}`;
    case 'set':
      return `ms ${key} ${size} T${expiry} F${flags} c ${ending}`;
    case 'add':
      if (forRouter) return `add ${key} ${flags} ${expiry} ${size}\r\n`;
      return `ms ${key} ${size} T${expiry} F${flags} ME c ${ending}`;
    case 'delete':
      return `md ${key} ${ending}`;
    case 'touch':
      return `mg ${key} T${expiry} ${ending}`;
    case 'count': {
      const create = expiry === undefined ? '' : `N${expiry} J${Math.max(delta, 0)} `;
      return `ma ${key} ${create}D${Math.abs(delta)} M${delta < 0 ? 'D' : 'I'} v c ${ending}`;
    }
    case 'ttl':
      return `mg ${key} t ${ending}`;
    case 'empty':
      return 'lru_crawler metadump hash\r\n';
    case 'ping':
      return cas === undefined ? `${PING}\r\n` : `${PING} E${cas}\r\n`;
    case 'login':
      return `set login 0 0 ${size}\r\n`;
    case 'stats':
      return key === '' ? 'stats\r\n' : `stats ${key}\r\n`;
  }
}
