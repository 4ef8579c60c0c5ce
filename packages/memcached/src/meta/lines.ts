import { RESERVED_PREFIX } from '@ringway/contract';
import { type Command, tagAfter } from '../command.ts';

/** Longer than a binary header, so that a server which speaks only binary hangs up instead of waiting for more. */
const PING = `mg ${RESERVED_PREFIX}connection-check\r\n`;

/** The text of a batch, tagged from `firstTag` on. One without values stays a string, which a socket writes fastest. */
export function encodeLines(commands: readonly Command[], firstTag: number): Buffer | string {
  const parts: Buffer[] = [];
  let text = '';
  let tag = firstTag;
  for (const command of commands) {
    text += lineOf(command, tag);
    tag = tagAfter(tag);
    const { bytes } = command.operands;
    if (bytes === undefined) continue;
    parts.push(Buffer.from(text), bytes);
    text = '\r\n';
  }
  if (parts.length === 0) return text;
  parts.push(Buffer.from(text));
  return Buffer.concat(parts);
}

function lineOf({ verb, key, size, operands }: Command, tag: number): string {
  if (verb === 'get') return `mg ${key} v c O${tag}\r\n`;
  const { expiry, cas, delta = 0 } = operands;
  const ending = cas === undefined ? `O${tag}\r\n` : `C${cas} O${tag}\r\n`;
  switch (verb) {
    case 'set':
      return `ms ${key} ${size} T${expiry} c ${ending}`;
    case 'add':
      return `ms ${key} ${size} T${expiry} ME c ${ending}`;
    case 'delete':
      return `md ${key} ${ending}`;
    case 'touch':
      return `mg ${key} T${expiry} ${ending}`;
    case 'count': {
      const create = expiry === undefined ? '' : `N${expiry} J${Math.max(delta, 0)} `;
      return `ma ${key} ${create}D${Math.abs(delta)} M${delta < 0 ? 'D' : 'I'} v c ${ending}`;
    }
    case 'ping':
      return PING;
    case 'login':
      return `set login 0 0 ${size}\r\n`;
    case 'stats':
      return key === '' ? 'stats\r\n' : `stats ${key}\r\n`;
  }
}
