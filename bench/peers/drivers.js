import { createRequire } from 'node:module';

/** The packages for MongoDB and Redis, which only `make bench` installs. */
export const requireDriver = createRequire(new URL('../../build/bench/sharedb/package.json', import.meta.url));
