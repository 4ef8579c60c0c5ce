import { bondOf, type Coverage, nameOf } from '../../checks.ts';
import type { Violation } from '../../history.ts';
import type { Revision } from './database.ts';
import { type Claim, describe, type Serving } from './ledger.ts';
import type { Shop } from './shop.ts';
import { pageNamed } from './site.ts';

/** The latest revision that the reader must know of, and why. */
function dueTo({ world, database }: Shop, serving: Serving, { row, isRelayed }: Claim) {
  for (const revision of database.revisions.get(row)?.toReversed() ?? []) {
    const bond = revision.write && bondOf(world, revision.write, serving);
    // Until the replay, another process can make a page from the row that the writer failed to delete.
    if (bond && !(isRelayed && bond === "the reader's unconfirmed write")) return { revision, bond };
  }
  return undefined;
}

/** The revisions that a claim may have come from. */
function sourcesOf({ database }: Shop, serving: Serving, { row, revision }: Claim): readonly Revision[] {
  if (revision) return [revision];
  return [...(database.revisions.get(row) ?? []), ...serving.ownDrafts].filter((one) => one.row === row && !one.exists);
}

function* judgeClaim(shop: Shop, serving: Serving, claim: Claim, isGuarded: boolean): Iterable<Violation> {
  const seen = `${nameOf(serving)} gave ${serving.name} with ${describe(claim)}`;
  const isOwn = (revision: Revision) => serving.ownDrafts.includes(revision);
  const sources = sourcesOf(shop, serving, claim).filter(
    (one) => isOwn(one) || one.committed.order < serving.end.order,
  );
  if (sources.length === 0) return yield { rule: 'uncommitted row', detail: seen };
  if (!isGuarded) return;
  const own = serving.ownChanges?.get(claim.row);
  if (own) {
    if (own.exists ? claim.revision === own : !claim.revision?.exists) return;
    return yield { rule: 'old row inside a transaction', detail: `${seen}, after its own change` };
  }
  const due = dueTo(shop, serving, claim);
  if (due && sources.every(({ committed }) => committed.order < due.revision.committed.order)) {
    const rule = pageNamed(shop.world.scenario.site, serving.name) ? 'old page' : 'old row';
    yield { rule: `${rule} after ${due.bond}`, detail: `${seen}, which ${nameOf(due.revision.write)} had outdated` };
  }
  if (serving.call === 'get' && serving.start.ms > claim.freshUntilMs)
    yield { rule: 'page fresher than its row', detail: seen };
}

/** Judges each row and page that was served by the revisions that it was made from. */
export function* judge(shop: Shop, coverage: Coverage): Iterable<Violation> {
  const { ledger, world, database } = shop;
  for (const serving of ledger.servings) {
    const { name, result } = serving;
    const page = pageNamed(world.scenario.site, name);
    const product = ledger.products[result as number];
    coverage.reads++;
    if (result === undefined ? page : product?.name !== name) {
      yield { rule: 'invented value', detail: `${nameOf(serving)} gave ${result} for ${name}` };
      continue;
    }
    const claims = product?.claims ?? [{ row: name, revision: undefined, freshUntilMs: Infinity, isRelayed: false }];
    const isGuarded = serving.isTracked || (product?.isGuarded ?? true);
    for (const claim of claims) yield* judgeClaim(shop, serving, claim, isGuarded);
    if (serving.ownChanges?.size) coverage['reads after a change in a transaction']++;
    if (!product || product.made.order > serving.start.order || !isGuarded) continue;
    coverage.hits++;
    if (!page) continue;
    const isByDefault = page.guard === 'trackReads' && world.scenario.site.byDefault;
    coverage[`hits on pages with ${isByDefault ? 'no option' : page.guard}`]++;
    if (claims.some((claim) => dueTo(shop, serving, claim))) coverage['hits on pages after a write']++;
    if (claims.some(({ revision }) => !revision?.exists)) coverage['hits on pages with an absent row']++;
    const isOld = ({ row, revision }: Claim) =>
      revision &&
      database.revisions
        .get(row)
        ?.some(
          ({ committed, write }) =>
            committed.order > revision.committed.order && write && write.end.order < serving.start.order,
        );
    if (claims.some(isOld)) coverage['old values that an exception allows']++;
  }
}
