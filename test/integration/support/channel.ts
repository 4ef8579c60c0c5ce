/**
 * Calls between two processes over IPC. A function among the arguments stays where it is and is called back, so a
 * worker's cache can run a loader that the test holds.
 */
export function openChannel(port, offered = {}) {
  const functions = new Map(Object.entries(offered));
  const pending = new Map();
  let lastId = 0;

  const send = (message) => port.send(message, () => {});

  function call(name, ...args) {
    const id = ++lastId;
    send({ id, name, args: args.map(pack) });
    return new Promise((resolve, reject) => pending.set(id, { resolve, reject }));
  }

  function pack(arg) {
    if (typeof arg !== 'function') return { value: arg };
    functions.set(++lastId, arg);
    return { callback: lastId };
  }

  /** Of a loader's context, only the key can cross. */
  function unpack({ value, callback }) {
    return callback ? (first) => call(callback, first?.signal ? { key: first.key } : first) : value;
  }

  port.on('message', async ({ id, name, args, result, error }) => {
    if (name === undefined) {
      const { resolve, reject } = pending.get(id);
      pending.delete(id);
      return error ? reject(Object.assign(new Error(), error)) : resolve(result);
    }
    try {
      send({ id, result: await functions.get(name)(...args.map(unpack)) });
    } catch ({ message, code }) {
      send({ id, error: { message, code } });
    }
  });
  port.on('disconnect', () => {
    for (const { reject } of pending.values()) reject(new Error('The other process has ended'));
  });
  return call;
}
