import { load } from '../../load.js';

export const getStaticPaths = () => ({ paths: [], fallback: 'blocking' });

export const getStaticProps = async ({ params }) => ({ props: { version: await load(params.id) } });

export default function Page({ version }) {
  return <output title={process.env.BUILT_AS}>{version}</output>;
}
