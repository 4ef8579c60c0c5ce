import { RingwayError } from '@ringway/contract';
import { isKey } from '@ringway/options';
import type { Queryable } from '../queryable.ts';
import type { Batch, Outbox, Remainder, Row } from './outbox.ts';

const BATCH_ROWS = 500;
const BATCH_NAMES = 2000;
const UNDEFINED_TABLE = '42P01';

/** Whether a relay that serves the namespaces in `$1`, or all if that is NULL, can send a row. */
const IS_SERVED = '($1::text[] IS NULL OR namespace = ANY ($1) OR key_count = 0)';

export interface TableSettings {
  /** Quoted. */
  readonly table: string;
  /** The namespaces whose rows are taken; all of them if `undefined`. */
  readonly namespaces: readonly string[] | undefined;
  readonly claimForMs: number;
}

/** The outbox in PostgreSQL. Rows travel as JSON text, which no type parser of the application's can change. */
export class TableOutbox implements Outbox {
  readonly #database: Queryable;
  readonly #settings: TableSettings;

  constructor(database: Queryable, settings: TableSettings) {
    this.#database = database;
    this.#settings = settings;
  }

  /** Rejects unless the outbox is there, and this role may do with it all that a relay does. */
  async check(): Promise<void> {
    await this.settle([]).catch((error: RingwayError) => {
      if (error.replyCode !== UNDEFINED_TABLE) throw error;
      const message = `The database has no outbox ${this.#settings.table}. Run installOutbox, or the SQL of installOutboxSql`;
      throw new RingwayError('MISCONFIGURED', message, { replyCode: error.replyCode });
    });
  }

  /**
   * A claim does not wait for the disk, since losing one does no harm. `settle` does, or the log would end in records
   * that no standby has been sent, and `fromReplica` would wait for them.
   */
  async claim(): Promise<Batch> {
    const { table, namespaces, claimForMs } = this.#settings;
    const { rows } = await this.#database.query(
      `WITH due AS (
        SELECT transaction_id, id, due_at, key_count + tag_count AS size FROM ${table}
        WHERE due_at <= now() AND ${IS_SERVED}
        ORDER BY due_at, id LIMIT ${BATCH_ROWS} FOR UPDATE SKIP LOCKED
      ), taken AS (
        SELECT * FROM (SELECT *, sum(size) OVER (ORDER BY due_at, id) - size AS ahead FROM due) AS counted
        WHERE ahead < ${BATCH_NAMES}
      ), claimed AS (
        UPDATE ${table} AS stored SET due_at = now() + $2 * interval '1 millisecond'
        FROM taken WHERE (stored.transaction_id, stored.id) = (taken.transaction_id, taken.id)
        RETURNING stored.id::text, stored.transaction_id::text AS transaction, namespace, keys, tags, attempts
      )
      SELECT json_build_object(
        'rows', (SELECT coalesce(json_agg(claimed), '[]') FROM claimed),
        'unfinished', ARRAY(
          SELECT own.transaction_id::text FROM (SELECT DISTINCT transaction_id FROM taken) AS own, LATERAL (
            SELECT FROM ${table} AS other
            WHERE other.transaction_id = own.transaction_id AND key_count > 0 AND id NOT IN (SELECT id FROM taken)
            ORDER BY id DESC LIMIT 1
          ) AS found
        ),
        'isFull', (SELECT count(*) = ${BATCH_ROWS} OR coalesce(sum(size), 0) > ${BATCH_NAMES} FROM due)
      )::text AS batch, set_config('synchronous_commit', 'off', true)`,
      [namespaces, claimForMs],
    );
    const batch: Batch = JSON.parse((rows[0] as { batch: string }).batch);
    return { ...batch, rows: batch.rows.map(withoutImpossibleNames) };
  }

  async settle(remainders: readonly Remainder[]): Promise<void> {
    const { table } = this.#settings;
    await this.#database.query(
      `WITH remainder AS (
        SELECT *, cardinality(keys) + cardinality(tags) = 0 AS is_done
        FROM json_to_recordset($1) AS given (transaction xid8, id bigint, keys text[], tags text[], "retryInMs" float8)
      ), removed AS (
        DELETE FROM ${table} AS stored USING remainder
        WHERE is_done AND (stored.transaction_id, stored.id) = (remainder.transaction, remainder.id)
      )
      UPDATE ${table} AS stored
      SET keys = remainder.keys, tags = remainder.tags, attempts = attempts + 1,
        due_at = now() + "retryInMs" * interval '1 millisecond'
      FROM remainder WHERE NOT is_done AND (stored.transaction_id, stored.id) = (remainder.transaction, remainder.id)`,
      [JSON.stringify(remainders)],
    );
  }

  /** The namespaces of rows that this relay cannot send, and that no other has taken for `ageMs`. */
  async unserved(ageMs: number): Promise<string[]> {
    const { table, namespaces } = this.#settings;
    const { rows } = await this.#database.query(
      `SELECT DISTINCT namespace FROM ${table}
      WHERE due_at = '-infinity' AND NOT ${IS_SERVED} AND created_at <= now() - $2 * interval '1 millisecond' LIMIT 100`,
      [namespaces, ageMs],
    );
    return (rows as { namespace: string }[]).map(({ namespace }) => namespace);
  }
}

/** Nothing is cached under a name that the cache refuses, and it must not keep the rest of its row from being sent. */
export function withoutImpossibleNames<R extends Pick<Row, 'keys' | 'tags'>>(row: R): R {
  return { ...row, keys: row.keys.filter(isKey), tags: row.tags.filter(isKey) };
}
