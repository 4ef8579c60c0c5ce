import { fork } from 'node:child_process';
import { once } from 'node:events';
import { environment, NEXT, SITE } from './builds.ts';

export type Server = Awaited<ReturnType<typeof startServer>>;

/** One `next start`. */
export async function startServer(variables) {
  const child = fork(NEXT, ['start', SITE, '--hostname', '127.0.0.1', '--port', '0'], {
    env: environment(variables),
    execArgv: ['--import', new URL('background.mjs', import.meta.url).href],
    silent: true,
  });
  const exited = once(child, 'exit');
  let output = '';
  const url = await new Promise<string>((resolve, reject) => {
    const note = (chunk) => {
      output += chunk;
      if (output.includes('Ready')) resolve(/http:\/\/127\.0\.0\.1:\d+/.exec(output)[0]);
    };
    child.stdout.on('data', note);
    child.stderr.on('data', note);
    exited.then(() => reject(new Error(`Next.js ended:\n${output}`)));
  });

  async function visit(path) {
    const response = await fetch(url + path);
    const html = await response.text();
    const [, build, version] = /<output title="(\w+)">(v\d+)<\/output>/.exec(html) ?? [];
    return { build, version, html, headers: response.headers };
  }

  const action = /name="(\$ACTION_ID_\w+)"/.exec((await visit('/actions')).html)?.[1];
  return {
    url,
    visit,
    /** The version that the page shows, or `undefined` if it failed. */
    read: async (path) => (await visit(path)).version,
    /** Calls a function of `next/cache` in a Server Action. */
    async act(name, ...args) {
      const body = new FormData();
      body.set(action, '');
      body.set('call', JSON.stringify([name, ...args]));
      const response = await fetch(`${url}/actions`, { method: 'POST', body, headers: { origin: url } });
      await response.text();
      if (!response.ok) throw new Error(`The action gave ${response.status}:\n${output}`);
    },
    /** Waits for the renders that Next.js runs in the background. */
    async idle() {
      child.send('idle?');
      await once(child, 'message');
    },
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
