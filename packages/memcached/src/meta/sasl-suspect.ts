import type { NodeAddress, StoreSettings } from '@ringway/contract';
import { openSocket, type Suspect } from '@ringway/wire';
import { HEADER_BYTES, REQUEST_MAGIC, RESPONSE_MAGIC } from '../binary/frames.ts';

const LIST_MECHANISMS = 0x20;

/** A server with SASL speaks only the binary protocol. It alone lists its mechanisms without an error status. */
export function suspectSasl(address: NodeAddress, settings: StoreSettings): Suspect {
  return {
    verdict: 'the server logs in by SASL, which needs the binary protocol. Use memcached:// without ?protocol=meta',
    probe(confirm) {
      const socket = openSocket(address, settings);
      socket.write(Buffer.concat([Buffer.of(REQUEST_MAGIC, LIST_MECHANISMS)], HEADER_BYTES));
      return socket.once('data', (reply) => {
        if (reply[0] === RESPONSE_MAGIC && reply[6] === 0 && reply[7] === 0) confirm();
        else socket.destroy();
      });
    },
  };
}
