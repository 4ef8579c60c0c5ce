import { revalidateTag } from 'next/cache';

export function POST(request) {
  revalidateTag(request.nextUrl.searchParams.get('tag'), { expire: 0 });
  return new Response();
}
