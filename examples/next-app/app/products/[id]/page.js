import { cacheLife, cacheTag, updateTag } from 'next/cache';
import { readPrice, writePrice } from '../../../database.js';

export const generateStaticParams = async () => [{ id: 'kettle' }];

async function priceOf(id) {
  'use cache';
  cacheTag(`product:${id}`);
  cacheLife('days');
  return readPrice(id);
}

async function setPrice(form) {
  'use server';
  await writePrice(form.get('id'), form.get('price'));
  updateTag(`product:${form.get('id')}`);
}

export default async function Product({ params }) {
  const { id } = await params;
  return (
    <form action={setPrice}>
      <h1>{`The ${id} costs ${await priceOf(id)}`}</h1>
      <input type="hidden" name="id" value={id} />
      <input type="number" name="price" aria-label="New price" />
      <button type="submit">Save</button>
    </form>
  );
}
