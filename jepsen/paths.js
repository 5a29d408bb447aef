// Where things are, whatever the working directory.
import { fileURLToPath } from 'node:url';

export const inRepository = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

export const helperProgram = (name) => inRepository(`build/jepsen/bin/${name}`);
