import { connection } from 'next/server';
import { Suspense } from 'react';
import { show } from '../../../load.js';
import { fetched } from '../../data.js';

async function Row({ params }) {
  await connection();
  return show(await fetched((await params).id));
}

export default function Page({ params }) {
  return (
    <Suspense>
      <Row params={params} />
    </Suspense>
  );
}
