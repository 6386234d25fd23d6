// The interfaces of wit/operator.wit, as componentize-js presents them. The WIT file documents each function.
// A function that fails throws an Error whose `payload` is a `WireError`.

declare module "davit:operator/types@0.1.0" {
  export type Json = Uint8Array;
  export type Headers = [string, string][];
  export type ErrorKind = "not-found" | "conflict" | "invalid" | "denied" | "unreachable" | "outcome-unknown";
  export type WireRef = { apiVersion: string; kind: string; namespace?: string; name: string };
  export type WireError = { kind: ErrorKind; reason: string; message: string; retryAfterMs?: bigint };
  export type Cause = "start" | "timer" | "change";
  export type Request = { listener: string; method: string; target: string; headers: Headers; body: Uint8Array };
  export type Response = { status: number; headers: Headers; body: Uint8Array };
  export type WireEvent =
    | { tag: "added"; val: Json }
    | { tag: "updated"; val: { old: Json; new: Json } }
    | { tag: "deleted"; val: { last: Json; mayBeStale: boolean } };
}

declare module "davit:operator/cache@0.1.0" {
  import type { Json, WireRef } from "davit:operator/types@0.1.0";
  export function get(target: WireRef): Json | undefined;
  export function find(query: Json): Json[];
  export function count(query: Json): number;
  export function rows(projection: Json): Json;
  export function reportUnreadable(target: WireRef, resourceVersion: string, cause: string): void;
}

declare module "davit:operator/cluster@0.1.0" {
  import type { Json, WireRef } from "davit:operator/types@0.1.0";
  export function get(target: WireRef): Json | undefined;
  export function list(query: Json): Json[];
  export function listPage(query: Json, options: Json): Json;
  export function create(target: WireRef, document: Json): Json;
  export function patch(target: WireRef, patch: Json, options: Json): Json;
  function remove(target: WireRef, preconditions: Json): void;
  export { remove as delete };
}

declare module "davit:operator/redfish@0.1.0" {
  import type { Headers, Json } from "davit:operator/types@0.1.0";
  export type Reply = { status: number; location?: string; body: Uint8Array };
  export function refresh(origin: string): boolean;
  export class Bmc {
    static open(target: Json): Bmc;
    read(path: string, options: Json): Reply;
    send(method: "post" | "patch" | "put" | "delete", path: string, body: Json, options: Json): Reply;
    headers(): Headers;
    run(command: Json): { exitStatus?: number; output: string; hostKey: string };
  }
}

declare module "davit:operator/secrets@0.1.0" {
  import type { Json } from "davit:operator/types@0.1.0";
  export function fingerprint(secret: Json): string;
  export function userName(credentials: Json): string;
}

declare module "davit:operator/metrics@0.1.0" {
  import type { Json } from "davit:operator/types@0.1.0";
  export function record(samples: Json): void;
}

declare module "davit:operator/http-client@0.1.0" {
  import type { Json, Response } from "davit:operator/types@0.1.0";
  export function fetch(request: Json, body: Uint8Array): Response;
}

declare module "davit:operator/blobs@0.1.0" {
  import type { Json } from "davit:operator/types@0.1.0";
  export function readManifest(repository: Json, reference: string): Json;
  export function measure(file: Json): bigint;
  export function fetch(blob: Json): boolean;
  export function attach(body: Json): void;
}

declare module "davit:operator/runtime@0.1.0" {
  import type { Json, WireRef } from "davit:operator/types@0.1.0";
  export function now(): bigint;
  export function random(length: number): Uint8Array;
  export function log(level: "debug" | "info" | "warn" | "error", message: string, source?: string): void;
  export function settings(): Json;
  export function wake(key: WireRef): void;
  export function setVerbosity(level: number): number | undefined;
  export function abort(message: string): never;
}

declare module "davit:operator/versions@0.1.0" {
  export function set(operand: string, version?: string): void;
  export function all(): { plugin: string; operand: string; version: string }[];
}
