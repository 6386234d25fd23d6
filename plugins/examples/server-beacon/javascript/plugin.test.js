import assert from "node:assert/strict";
import test from "node:test";

import { decide } from "./plugin.js";

test("the light blinks until the time is up", () => {
  const [start, minute] = [Date.UTC(2030, 0, 1), 60_000];
  const status = { state: "Blinking", since: "2030-01-01T00:00:00Z" };
  const beacon = { metadata: { name: "find-me" }, spec: { serverRef: { name: "node" }, seconds: 600 } };

  assert.deepEqual(decide(beacon, start), { light: "Blinking", status, wait: 10 * minute });
  assert.deepEqual(decide({ ...beacon, status }, start + 4 * minute), { wait: 6 * minute });
  assert.deepEqual(decide({ ...beacon, status }, start + 10 * minute), { light: "Off", status: { state: "Done" } });
});
