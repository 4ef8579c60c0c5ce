import { get } from 'node:http';
import { text } from 'node:stream/consumers';

/** Asks the origin in a way that Next.js neither sees nor caches. */
export async function load(id) {
  if (id === 'built') return 'v0';
  const response = await new Promise((resolve, reject) =>
    get(`${process.env.ORIGIN}/${id}`, resolve).on('error', reject),
  );
  const version = await text(response);
  if (response.statusCode !== 200) throw new Error('The origin failed');
  return version;
}

export const show = (version) => <output title={process.env.BUILT_AS}>{version}</output>;
