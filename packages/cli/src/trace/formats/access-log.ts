import type { Format } from './format.ts';

/** The request line, as Apache, nginx, HAProxy and Amazon's load balancers quote it. */
const REQUEST = /\s"([A-Z]+) (\S+) HTTP\/[\d.]+"/;

export const accessLog: Format = {
  name: 'access-log',
  line: REQUEST,
  open(tally) {
    tally.source = 'the URLs of the GET and HEAD requests in an access log';
    return {
      read(text, line) {
        const [, method, target] = REQUEST.exec(text) ?? [];
        if (!target) tally.reject('it has no quoted request', line);
        else if (method === 'GET' || method === 'HEAD') tally.count(target, line);
        else tally.leaveOut(`the method is ${method}`, line);
      },
    };
  },
};
