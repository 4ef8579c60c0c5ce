import { builtPaths, uncached } from '../../data.js';

export const generateStaticParams = builtPaths;

export async function GET(_request, { params }) {
  return new Response(`<output title="route">${await uncached((await params).id)}</output>`);
}
