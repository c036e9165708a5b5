import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, gate } from "../src/index.ts";

const client = new Client({ url: "http://localhost:1", token: "cs_unused", patience: 0 });
const gated = gate("scale", () => assert.fail("It ran."), { client });

for (const value of [new Map([[1, 2]]), new Date(), new (class Order {})(), Number.NaN, 1n, () => 1, [undefined]]) {
  test(`${Object.prototype.toString.call(value)} is not proposed`, async () => {
    await assert.rejects(gated({ replicas: value }), { name: "TypeError", message: /arguments\.replicas/ });
  });
}

test("arguments that would not be shown are refused", async () => {
  await assert.rejects(gated("billing"), /one object/);
  await assert.rejects(gated({}, "hidden"), /one object/);
});

test("the token goes unencrypted to this machine alone", () => {
  for (const url of ["http://console.example.org", "http://127.0.0.1.example.org"]) {
    assert.throws(() => new Client({ url, token: "cs_unused" }), /Use https/);
  }
});
