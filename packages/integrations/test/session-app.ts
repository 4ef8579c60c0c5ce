// An Express application in a process of its own. A request names the fields to set and to remove, and gets the session.
import express from 'express';
import session from 'express-session';
import { createCache } from 'ringway';
import { SessionStore } from 'ringway/session';

const [url, database] = process.argv.slice(2);
const store = new SessionStore(await createCache(url, { timeout: '10s', replicas: 2 }));
const app = express();
app.use(session({ store, cookie: { maxAge: 3_600_000 }, secret: 'test', resave: false, saveUninitialized: false }));
app.post('/', express.json(), async (request, response) => {
  const { slow, set, remove = [], destroy } = request.body;
  if (slow) await fetch(database);
  if (destroy) return request.session.destroy((error) => response.json({ error: error?.code }));
  Object.assign(request.session, set);
  for (const name of remove) delete request.session[name];
  if (!set && remove.length === 0) return response.json({ ...request.session, cookie: undefined });
  request.session.save((error) => response.json({ error: error?.code }));
});
const server = app.listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
process.on('disconnect', () => process.exit());
