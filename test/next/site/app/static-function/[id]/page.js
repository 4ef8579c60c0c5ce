import { show } from '../../../load.js';
import { builtPaths, cached } from '../../data.js';

export const generateStaticParams = builtPaths;

export default async function Page({ params }) {
  return show(await cached((await params).id));
}
