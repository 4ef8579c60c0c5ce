import { once } from 'node:events';
import { createServer } from 'node:http';

/** One row of the site's database. A load gives the version from when it began. */
class Row {
  version = 1;
  loads = 0;
  fails = false;
  #gate = Promise.resolve();

  constructor(readonly id: string) {}

  /** Keeps the loads that begin from now on waiting, until the result is called. */
  hold() {
    let open: () => void;
    this.#gate = new Promise((resolve) => {
      open = resolve;
    });
    return () => open();
  }

  async load() {
    const { version, fails } = this;
    this.loads++;
    await this.#gate;
    return fails ? undefined : `v${version}`;
  }
}

export async function startOrigin() {
  const rows = new Map<string, Row>();
  const server = createServer(async (request, response) => {
    const text = await rows.get(request.url.slice(1))?.load();
    response.writeHead(text ? 200 : 500).end(text);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    newRow() {
      const row = new Row(`row-${rows.size}`);
      rows.set(row.id, row);
      return row;
    },
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
