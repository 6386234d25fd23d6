// Runs the helpers in Node, with stand-ins for the host's functions.

import assert from "node:assert/strict";
import test, { mock } from "node:test";

import { cluster, DavitError, events, host, metal, Plugin, redfish } from "../index.js";

const FOO = { apiVersion: "example.com/v1", kind: "Foo" };
const foo = (fields) => ({ ...FOO, metadata: { name: "a", uid: "u", resourceVersion: "1" }, ...fields });

function refusing(payload) {
  return mock.fn(() => {
    throw Object.assign(new Error(), { payload });
  });
}

test("an update sends only changes, and the status last with the new version", () => {
  const stored = foo({ metadata: { name: "a", resourceVersion: "2" } });
  host.raw.cluster = { patch: mock.fn(() => host.encode(stored)) };
  const object = foo({ spec: { kept: [1], on: 1, constructor: 1 }, status: { count: 2, other: 1 } });
  cluster.update(object, ({ spec, status }) => {
    Object.assign(spec, { on: true, constructor: null, absent: undefined });
    delete status.count;
  });
  assert.deepEqual(
    host.raw.cluster.patch.mock.calls.map((call) => call.arguments.slice(1).map(host.decode)),
    [
      [{ spec: { on: true, constructor: null }, metadata: { resourceVersion: "1" } }, {}],
      [{ status: { count: null }, metadata: { resourceVersion: "2" } }, { status: true }],
    ],
  );
  assert.deepEqual(object, stored);
});

test("an update that changes nothing sends nothing", () => {
  host.raw.cluster = { patch: () => assert.fail("it sent a patch") };
  cluster.update(foo({ spec: { list: [{ a: 1, b: 2 }] } }), ({ spec }) => {
    spec.list = [{ b: 2, a: 1, c: null }];
  });
});

test("the host's error keeps its fields on the way back", () => {
  const sent = { kind: "outcome-unknown", reason: "Lost", message: "refused", retryAfterMs: 1500n };
  host.raw.cluster = { delete: refusing(sent) };
  assert.throws(
    () => cluster.delete(foo()),
    (error) => assert.deepEqual(host.errorToWire(error), sent) ?? true,
  );
});

test("an Event is named as in Rust, and its repeat is no error", () => {
  host.raw.runtime = { now: () => 0n };
  host.raw.cluster = { create: refusing({ kind: "conflict", reason: "AlreadyExists", message: "refused" }) };
  events.note(foo(), "Synced", "all\n well");
  const [target] = host.raw.cluster.create.mock.calls[0].arguments;
  assert.deepEqual(target, { ...events.EVENT, namespace: "default", name: "davit.88177eb8e6299a4c" });
});

test("a BMC gives its Server the address of its Endpoint and its own pin", () => {
  const objects = {
    BMC: {
      metadata: { annotations: { "davit.dev/certificate-sha256": "ab", "davit.dev/legacy-tls": " T" } },
      spec: { endpointRef: { name: "e" }, protocol: { name: "Redfish", port: 443 }, bmcSecretRef: { name: "s" } },
    },
    Endpoint: { spec: { ip: "192.0.2.1" } },
  };
  host.raw.cache = { get: ({ kind }) => host.encode(objects[kind]) };
  const { origin, certificateSha256, legacyTls } = metal.bmcTarget(foo({ spec: { bmcRef: { name: "b" } } }), false);
  assert.deepEqual([origin, certificateSha256, legacyTls], ["https://192.0.2.1:443", "ab", true]);
});

test("an address cannot change the meaning of the URL", () => {
  const protocol = { name: "Redfish", port: 80 };
  const origin = (address) => metal.bmcTarget(foo({ spec: { bmc: { address, protocol } } }), true).origin;
  assert.equal(origin(" bmc.example. "), "http://bmc.example.:80");
  assert.equal(origin("[2001:DB8:0::1]"), "http://[2001:db8::1]:80");
  for (const address of ["", "a@b", "a/b", "a#", "a:80", "10.1", "010.0.0.1", "192.0.2.256", "0x7f000001", "::1%a"]) {
    assert.throws(() => origin(address), { reason: "InvalidAddress" }, address);
  }
});

test("a refusal quotes the BMC, and a link loses its host", () => {
  const error = { "@Message.ExtendedInfo": [{ Message: "Busy." }, { MessageID: "Base.Retry" }, null] };
  const reply = new redfish.Reply("GET /a", { status: 503, body: host.encode({ error }) }, []);
  const message = "the BMC answered GET /a with 503: Busy. Base.Retry";
  assert.throws(() => reply.success(), { kind: "unreachable", message });
  assert.equal(redfish.pathOf("https://bmc.example/redfish/v1"), "/redfish/v1");
});

test("a mutator answers with a patch, and an error forbids", async () => {
  const plugin = new Plugin({ name: "test" });
  plugin.mutator(FOO, ["CREATE"], ({ spec }) => {
    spec.size ??= 1;
  });
  plugin.validator(FOO, ["DELETE"], ({ metadata }) => {
    throw new DavitError(`${metadata.name} stays`);
  });
  const kind = { group: "example.com", kind: "Foo" };
  const creation = { kind, operation: "CREATE", object: foo({ spec: { a: 1 } }), mutating: true };
  assert.deepEqual(await plugin.review(creation), { verdict: "allow", patch: { spec: { size: 1 } } });
  const deletion = { kind, operation: "DELETE", object: null, oldObject: foo() };
  assert.deepEqual(await plugin.review(deletion), { verdict: "forbid", message: "a stays" });
});
