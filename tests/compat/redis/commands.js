// Random commands over a few keys, so that types, errors and edge cases collide often.

/** Times to live are multiples of this, so that they can be compared however slow the run is. */
export const TTL_UNIT_MS = 10_000_000;

const WORDS = ['', 'a', 'b', 'ab', 'B', '0', '7', '-3', '007', '+1', '-0', '1.5', ' 1', '9223372036854775807', '-9223372036854775808', '\0\xff\r\n'];
const SCORES = ['0', '1', '2', '2.5', '-1', '-0.25', '1e3', '1798000000123', 'inf', '-inf', '+inf'];
const PATTERNS = ['*', 'k*', 'k?', '*1', '[a-l]*', '[^k]*', '?[12]', '*s*t*', 'k\\1', 'k[3-1]', 'hash', 'k[', '**[]'];

const CALL = "return redis.call(unpack(ARGV))";
const TRY = "local r = redis.pcall(unpack(ARGV)) return {type(r), r}";

export class Commands {
  #ttls = 0;

  constructor(random) {
    this.random = random;
  }

  #some(most, make) {
    return Array.from({ length: this.random.between(1, most) }, make).flat();
  }

  #options(...makers) {
    return makers.filter(() => this.random.oneIn(3)).map((make) => [this.random.below(100), make]).sort(([a], [b]) => a - b).flatMap(([, make]) => (typeof make === 'string' ? make : make()));
  }

  /** No two are equal, since the order of two such deadlines would depend on timing. */
  #ttl(unitMs, { absolute = false } = {}) {
    if (this.random.oneIn(10)) return this.random.pick(['0', '-1', 'soon', '9223372036854775807']);
    const ms = (((++this.#ttls * 7919) % 100_003) + 1) * TTL_UNIT_MS + (absolute ? Date.now() : 0);
    return Math.floor(ms / unitMs);
  }

  #makers() {
    const { random } = this;
    const word = () => random.pick(WORDS);
    const name = () => random.pick(['a', 'b', 'ab', '', 'c\0']);
    const rarely = (odd, usual) => () => (random.oneIn(12) ? odd() : usual());
    const anyKey = () => random.pick(['k1', 'k2', 'hash', 'list', 'zset', '']);
    const keyOf = (...usual) => rarely(anyKey, () => random.pick(usual));
    const [key, hash, list, zset] = [keyOf('k1', 'k2'), keyOf('hash'), keyOf('list'), keyOf('zset')];
    const number = rarely(word, () => random.between(-4, 6));
    const small = rarely(() => 'x', () => random.between(-4, 6));
    const score = rarely(() => random.pick(['nan', 'x', '1e999', '1 ']), () => random.pick(SCORES));
    const bound = rarely(() => 'x', () => random.pick(['', '', '(']) + random.pick(SCORES));
    const limit = () => ['LIMIT', small(), small()];
    const expiry = () => random.pick([() => ['EX', this.#ttl(1000)], () => ['px', this.#ttl(1)], () => ['EXAT', this.#ttl(1000, { absolute: true })], () => ['PXAT', this.#ttl(1, { absolute: true })]])();
    const condition = () => (random.oneIn(2) ? [] : this.#some(2, () => random.pick(['NX', 'XX', 'GT', 'lt'])));
    return {
      set: () => [anyKey(), word(), ...this.#options('NX', 'xx', 'GET', expiry), ...(random.oneIn(6) ? ['KEEPTTL'] : [])],
      'get getdel strlen incr decr': () => [key()],
      'setnx getset': () => [key(), word()],
      setex: () => [key(), this.#ttl(1000), word()],
      psetex: () => [key(), this.#ttl(1), word()],
      getex: () => ['k1', ...this.#options('PERSIST', () => ['EX', (random.between(1, 9) * TTL_UNIT_MS * 100_004) / 1000])],
      'mset msetnx': () => this.#some(2, () => [key(), word()]),
      'incrby decrby': () => [key(), number()],
      'mget exists': () => this.#some(3, anyKey),
      'del unlink': () => this.#some(2, anyKey),
      'type ttl pttl persist': () => [anyKey()],
      expire: () => [anyKey(), this.#ttl(1000), ...condition()],
      pexpire: () => [anyKey(), this.#ttl(1), ...condition()],
      expireat: () => [anyKey(), this.#ttl(1000, { absolute: true }), ...condition()],
      keys: () => [random.pick(PATTERNS)],
      dbsize: () => [],
      'hset hmset': () => [hash(), ...this.#some(3, () => [name(), word()])],
      hsetnx: () => [hash(), name(), word()],
      'hget hexists': () => [hash(), name()],
      'hmget hdel': () => [hash(), ...this.#some(3, name)],
      hincrby: () => [hash(), name(), number()],
      'hlen hkeys hvals hgetall': () => [hash()],
      'lpush rpush lpush rpush': () => [list(), ...this.#some(5, name)],
      'lpop rpop': () => [list(), ...this.#options(small)],
      llen: () => [list()],
      lindex: () => [list(), number()],
      'lrange lrange ltrim': () => [list(), small(), small()],
      'lrem lrem': () => [list(), small(), name()],
      'zadd zadd zadd': () => [zset(), ...(random.oneIn(2) ? [] : this.#options('NX', 'XX', 'GT', 'LT', 'CH', 'INCR')), ...this.#some(3, () => [score(), name()])],
      zincrby: () => [zset(), score(), name()],
      zrem: () => [zset(), ...this.#some(2, name)],
      'zscore zrank': () => [zset(), name()],
      zcard: () => [zset()],
      zpopmin: () => [zset(), ...this.#options(small)],
      'zcount zremrangebyscore': () => [zset(), bound(), bound()],
      zremrangebyrank: () => [zset(), small(), small()],
      zrevrange: () => [zset(), small(), small(), ...this.#options('WITHSCORES')],
      zrange: () => [zset(), ...(random.oneIn(2) ? [small(), small()] : [bound(), bound(), 'BYSCORE', ...this.#options(limit)]), ...this.#options('REV', 'withscores')],
      'zrangebyscore zrevrangebyscore': () => [zset(), bound(), bound(), ...this.#options('WITHSCORES', limit)],
      'echo ping': () => [word()],
    };
  }

  plain() {
    this.choices ??= Object.entries(this.#makers()).flatMap(([names, make]) => names.split(' ').map((name) => () => [name, ...make()]));
    const words = this.random.pick(this.choices)();
    return this.random.oneIn(40) && words.length > 1 ? words.slice(0, -1) : words;
  }

  /** Each step is `{ words, shows }`, where `shows` lists the commands whose replies it gives. */
  steps() {
    const { random } = this;
    const words = this.plain();
    if (random.oneIn(5)) return [{ words: ['EVAL', random.oneIn(2) ? CALL : TRY, 0, ...words], shows: [words] }];
    if (!random.oneIn(12)) return [{ words, shows: [words] }];
    const queued = [words, this.plain(), this.plain(), this.plain()];
    return [{ words: ['MULTI'] }, ...queued.map((each) => ({ words: each })), { words: [random.oneIn(8) ? 'DISCARD' : 'EXEC'], shows: queued }];
  }
}
