import { connection } from 'next/server';
import { Suspense } from 'react';
import { show } from '../../../load.js';
import { cached } from '../../data.js';

async function Row({ params }) {
  await connection();
  return show(await cached((await params).path[0]));
}

export default function Page({ params }) {
  return (
    <Suspense>
      <Row params={params} />
    </Suspense>
  );
}
