import { parseFleetUrl } from '@ringway/options';
import { createRedisGroup } from '@ringway/redis';
import { onTestFinished } from 'vitest';
import { settingsOf, startMock } from './rig.ts';

/** A string that starts with `-` or `+` is an error or a status. */
function encode(reply) {
  if (reply === null) return '$-1\r\n';
  if (typeof reply === 'number') return `:${reply}\r\n`;
  if (Array.isArray(reply)) return `*${reply.length}\r\n${reply.map(encode).join('')}`;
  return /^[-+]/.test(reply) ? `${reply}\r\n` : `$${Buffer.byteLength(reply)}\r\n${reply}\r\n`;
}

/** Takes the first whole command off `text`, and gives its words and the rest. */
function decode(text) {
  const [head, count] = /^\*(\d+)\r\n/.exec(text) ?? [];
  if (!head) return undefined;
  const words = [];
  let rest = text.slice(head.length);
  while (words.length < Number(count)) {
    const [prefix, length] = /^\$(\d+)\r\n/.exec(rest) ?? [];
    if (!prefix || rest.length < prefix.length + Number(length) + 2) return undefined;
    words.push(rest.slice(prefix.length, prefix.length + Number(length)));
    rest = rest.slice(prefix.length + Number(length) + 2);
  }
  return [words, rest];
}

/**
 * A cluster node whose replies a test writes, for moments that real servers cannot be held in. `node.answer` gets
 * each command's words, and may give a promise; `node.view` is its CLUSTER SLOTS and CLUSTER NODES.
 */
export async function startScriptedNode(answer = () => '+OK') {
  const node = { answer, heard: [], view: undefined, looks: 0 };
  const replyTo = (words) => {
    if (words[0] === 'cluster') {
      node.looks++;
      return node.view[words[1]];
    }
    node.heard.push(words[0] === 'set' ? `set ${words[2]}` : words[0]);
    return node.answer(...words);
  };
  const { host, port } = await startMock((socket) => {
    let text = '';
    let sent = Promise.resolve();
    socket.setEncoding('latin1').on('data', (chunk) => {
      text += chunk;
      for (let next = decode(text); next; next = decode(text)) {
        const reply = replyTo(next[0]);
        text = next[1];
        sent = sent.then(async () => void socket.write(encode(await reply)));
      }
    });
  });
  return Object.assign(node, { host, port, address: `${host}:${port}` });
}

/** A view in which `primary` owns every slot. A replica is its address, then any flags. */
export function viewOf(primary, { epoch = 1, replicas = [], host = primary.host } = {}) {
  const lines = replicas.map((replica, index) => {
    const [address, flags = 'slave'] = replica.split(' ');
    return `r${index} ${address}@1 ${flags} p 0 0 ${epoch} connected`;
  });
  return {
    slots: [[0, 16_383, [host, primary.port, 'p']]],
    nodes: [`p ${primary.address}@1,name master - 0 0 ${epoch} connected 0-16383`, ...lines].join('\n'),
  };
}

export async function openGroup(seeds, settings = {}) {
  const { nodes } = parseFleetUrl(`redis+cluster://${seeds.map(({ address }) => address)}`);
  const group = createRedisGroup(nodes, settingsOf(settings), { onMoves() {} });
  onTestFinished(() => group.close());
  await group.started;
  return { group, store: group.shardOf('key').store };
}

/** A scripted node cannot hold the fleet's record, without which a cache would send it nothing else. */
export const NO_RECORD = { coordinate: false };
