// One gated call, for tests/client/test_scenarios.py. Prints its result, or the name of its error.

import { Client, gate } from "../src/index.ts";
import { scale } from "./support.ts";

const { key, given, timeout, url, patience, ending, details } = JSON.parse(process.argv[2]);

function act(approved) {
  if (ending === "declared error") throw new RangeError();
  const result = scale(approved);
  if (ending === "other error") throw new Error();
  return result;
}

const client = new Client({ url, patience });
const gated = gate("scale", act, { client, details, timeout, key: () => key, failsOn: [RangeError] });
console.log(
  await gated(given).catch((error) =>
    error.constructor === Error || error instanceof RangeError ? ending : error.name,
  ),
);
