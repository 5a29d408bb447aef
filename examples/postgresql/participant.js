// Lets PostgreSQL take part in Rowlock's two-phase transactions.
//
// A call may come twice, an abort before its prepare, and a prepare after its abort. The table
// `outcomes` makes all that harmless. A prepare inserts `committed` together with its work, so that
// row appears exactly when the work does; an abort inserts `aborted`.
import { createHmac, timingSafeEqual } from 'node:crypto';
import { buffer } from 'node:stream/consumers';

export const SCHEMA = `
  CREATE TABLE outcomes (step text PRIMARY KEY, outcome text NOT NULL);
  CREATE TABLE orders (id text PRIMARY KEY, item text NOT NULL, quantity int NOT NULL CHECK (quantity > 0))`;

const MAX_CLOCK_SKEW_SECONDS = 300;

const insertOrder = (db, order) => db.query('INSERT INTO orders VALUES ($1, $2, $3)', [order?.id, order?.item, order?.quantity]);

// Bad data or a broken constraint. Anything else may pass, and Rowlock calls again.
const isFinal = (error) => /^2[23]/.test(error.code);

const isPrepared = async (db, step) => (await db.query('SELECT FROM pg_prepared_xacts WHERE gid = $1', [step])).rowCount > 0;
const outcomeOf = async (db, step) => (await db.query('SELECT outcome FROM outcomes WHERE step = $1', [step])).rows[0]?.outcome;

const phases = {
  async prepare(db, step, payload) {
    if (await isPrepared(db, step)) return [200];
    const outcome = await outcomeOf(db, step);
    if (outcome) return outcome === 'committed' ? [200] : [409, 'it has been aborted'];
    try {
      // A long wait for another prepared order would keep a connection from that order's commit.
      await db.query("BEGIN; SET LOCAL lock_timeout = '1s'");
      await db.query("INSERT INTO outcomes VALUES ($1, 'committed')", [step]);
      await insertOrder(db, payload);
      await db.query(`PREPARE TRANSACTION ${db.escapeLiteral(step)}`);
      return [200];
    } catch (error) {
      await db.query('ROLLBACK');
      return [isFinal(error) ? 409 : 503, error.message];
    }
  },

  async commit(db, step) {
    if (await isPrepared(db, step)) await db.query(`COMMIT PREPARED ${db.escapeLiteral(step)}`);
    return (await outcomeOf(db, step)) === 'committed' ? [200] : [500, 'it is not prepared'];
  },

  async abort(db, step) {
    if (await isPrepared(db, step)) await db.query(`ROLLBACK PREPARED ${db.escapeLiteral(step)}`);
    await db.query("INSERT INTO outcomes VALUES ($1, 'aborted') ON CONFLICT DO NOTHING", [step]);
    return (await outcomeOf(db, step)) === 'aborted' ? [200] : [500, 'it has committed'];
  },
};

function isSigned({ 'webhook-id': id, 'webhook-timestamp': time, 'webhook-signature': signatures = '' }, body, secret) {
  const hmac = createHmac('sha256', Buffer.from(secret.slice('whsec_'.length), 'base64'));
  const expected = Buffer.from(`v1,${hmac.update(`${id}.${time}.`).update(body).digest('base64')}`);
  const matches = (signature) => signature.length === expected.length && timingSafeEqual(signature, expected);
  return Math.abs(Date.now() / 1000 - time) < MAX_CLOCK_SKEW_SECONDS && signatures.split(' ').map((text) => Buffer.from(text)).some(matches);
}

/** Returns the status and the text that answer a call. `pool` is a `pg.Pool`, and `secret` the destination's. */
export async function answer(pool, secret, headers, body) {
  if (!isSigned(headers, body, secret)) return [401, 'the signature is wrong'];
  // The signature covers this header, and not the Rowlock-* ones that say the same.
  const [, step, phase] = headers['webhook-id'].match(/^(.+):(prepare|commit|abort)$/) ?? [];
  if (!phase) return [409, 'only two-phase transactions are served here'];

  const db = await pool.connect();
  try {
    // The calls about one step take turns, also across several copies of this service.
    await db.query('SELECT pg_advisory_lock(hashtext($1))', [step]);
    const result = await phases[phase](db, step, JSON.parse(body));
    await db.query('SELECT pg_advisory_unlock(hashtext($1))', [step]);
    db.release();
    return result;
  } catch (error) {
    db.release(error); // closes the connection, which frees the lock
    throw error;
  }
}

/** A request handler for `node:http`. */
export const participant = (pool, secret) => async (request, response) => {
  const [status, text] = await buffer(request)
    .then((body) => answer(pool, secret, request.headers, body))
    .catch((error) => [503, error.message]);
  response.writeHead(status).end(text);
};
