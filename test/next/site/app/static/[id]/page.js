import { show } from '../../../load.js';
import { builtPaths, uncached } from '../../data.js';

export const generateStaticParams = builtPaths;

export default async function Page({ params }) {
  return show(await uncached((await params).id));
}
