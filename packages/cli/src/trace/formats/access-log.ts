import type { Tally } from '../tally.ts';
import type { Reader } from './format.ts';

/** The request line, as Apache, nginx, HAProxy and Amazon's load balancers quote it. */
export const QUOTED_REQUEST = /\s"([A-Z]+) (\S+) HTTP\/[\d.]+"/;

export function readAccessLog(tally: Tally): Reader {
  tally.source = 'the URLs of the GET and HEAD requests in an access log';
  return {
    read(text, line) {
      const [, method, target] = QUOTED_REQUEST.exec(text) ?? [];
      if (!target) tally.reject('it has no quoted request', line);
      else if (method === 'GET' || method === 'HEAD') tally.count(target, line);
      else tally.leaveOut(`the method is ${method}`, line);
    },
  };
}
