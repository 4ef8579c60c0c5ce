import { revalidatePath, revalidateTag, updateTag } from 'next/cache';

async function act(form) {
  'use server';
  const [name, ...args] = JSON.parse(form.get('call'));
  ({ revalidatePath, revalidateTag, updateTag })[name](...args);
}

export default function Page() {
  return <form action={act} />;
}
