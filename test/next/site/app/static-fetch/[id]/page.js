import { show } from '../../../load.js';
import { builtPaths, fetched } from '../../data.js';

export const generateStaticParams = builtPaths;

export default async function Page({ params }) {
  return show(await fetched((await params).id));
}
