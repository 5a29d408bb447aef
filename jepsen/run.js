// The entry point of `make jepsen`.
import { USAGE, parseOptions } from './options.js';
import { catchPlantedBugs } from './planted.js';
import { summarize } from './report/summary.js';
import { runInSandbox } from './sandbox.js';

const EXIT_CODES = { valid: 0, invalid: 1, impossible: 2, unknown: 3 };

async function main() {
  const options = parseOptions(process.argv.slice(2));
  if (options.help) {
    console.log(USAGE);
    return 0;
  }
  if (options.planted) return (await catchPlantedBugs(options)) ? EXIT_CODES.valid : EXIT_CODES.invalid;
  console.log(`Seed ${options.seed}; writing to ${options.out}`);
  const results = await runInSandbox(options);
  console.log(summarize(results));
  return EXIT_CODES[results.verdict];
}

process.exitCode = await main().catch((error) => {
  console.error(`jepsen: ${error.message}`);
  return EXIT_CODES.impossible;
});
