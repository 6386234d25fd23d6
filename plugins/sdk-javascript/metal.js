// Resolves a Server to its BMC's address and login, as the bundled metal plugins do.

/** @import { BmcTarget, CredentialsRef, SecretField } from "./contract.js" */
/** @import { ManifestBuilder } from "./manifest.js" */
/** @import { Kind, Resource, Untyped } from "./objects.js" */

import * as cache from "./cache.js";
import { DavitError } from "./errors.js";
import { ref } from "./objects.js";
import { Bmc } from "./redfish.js";
import { settings } from "./runtime.js";

const apiVersion = "metal.ironcore.dev/v1alpha1";
/** @type {Kind} */
export const SERVER = { apiVersion, kind: "Server" };
/** @type {Kind} */
export const BMC = { apiVersion, kind: "BMC" };
/** @type {Kind} */
export const ENDPOINT = { apiVersion, kind: "Endpoint" };
/** @type {Kind} */
export const BMC_SECRET = { apiVersion, kind: "BMCSecret" };

const PROTOCOLS = ["Redfish", "RedfishLocal", "RedfishKube", "RedfishWithRegistryPatch"];
const TRUE = ["1", "t", "T", "true", "True", "TRUE"];
/** The last label starts with a letter, since URL parsers read `10.1` and `0x7f.1` as addresses. */
const HOST_NAME = /^([\w.-]*\.)?[A-Za-z][\w-]*\.*$/;
const IPV4 = /^((25[0-5]|(2[0-4]|1\d|[1-9]?)\d)\.){3}(25[0-5]|(2[0-4]|1\d|[1-9]?)\d)$/;

/**
 * Declares the permissions, the watches and the setting that `openBmc` needs. Add the Redfish rules yourself.
 * @param {ManifestBuilder} plugin
 */
export function declare(plugin) {
  for (const kind of [SERVER, BMC, ENDPOINT, BMC_SECRET]) {
    plugin.allow(kind, [kind === BMC_SECRET ? "use" : "read"]);
    plugin.watch(kind);
  }
  const help = "Use plain HTTP for a BMC that names no scheme";
  plugin.setting({ name: "insecure", type: "boolean", help, default: "true" });
  const message = "passwords go in clear to BMCs that name no scheme; pass --insecure=false to use HTTPS";
  plugin.manifest.warnings.push({ setting: "insecure", value: true, message });
}

/**
 * Opens a Server's BMC. Policies see the Server as the subject of each write.
 * @param {Resource & Untyped} server
 */
export function openBmc(server) {
  return new Bmc(bmcTarget(server, settings().insecure === true), ref(server));
}

/**
 * The path of the Server's ComputerSystem on its BMC.
 * @param {Resource & Untyped} server
 * @returns {string}
 */
export function systemUri({ metadata, spec }) {
  if (spec?.systemURI) return spec.systemURI;
  throw new DavitError(`Server "${metadata.name}" has no spec.systemURI`, { reason: "NoSystemURI" });
}

/**
 * @param {Resource & Untyped} server
 * @param {boolean} insecure
 * @returns {BmcTarget}
 */
export function bmcTarget(server, insecure) {
  const { holder, access, address } = locate(server);
  const annotations = holder.metadata.annotations ?? {};
  return {
    origin: originOf(address ?? "", access.protocol ?? {}, insecure),
    credentials: login(access.bmcSecretRef?.name ?? ""),
    certificateSha256: annotations["davit.dev/certificate-sha256"],
    legacyTls: TRUE.includes(annotations["davit.dev/legacy-tls"]?.trim()),
  };
}

/**
 * Finds the object that says how to reach the BMC, the part of it with the protocol and the login, and the address.
 * @param {Resource & Untyped} server
 * @returns {{ holder: Resource, access: Untyped, address?: string }}
 */
function locate(server) {
  const { bmcRef, bmc } = server.spec ?? {};
  if (bmcRef) {
    const holder = referenced(BMC, bmcRef);
    const access = holder.spec;
    const addresses = access.endpointRef ? referenced(ENDPOINT, access.endpointRef).spec : access.access;
    return { holder, access, address: addresses?.ip };
  }
  if (bmc) return { holder: server, access: bmc, address: bmc.address };
  throw new DavitError("the Server has neither spec.bmcRef nor spec.bmc", { reason: "NoBMC" });
}

/**
 * @param {Kind} kind
 * @param {{ name?: string }} reference
 */
function referenced(kind, { name = "" }) {
  const found = cache.get(kind, null, name);
  if (!found) throw new DavitError(`${kind.kind} "${name}" does not exist`, { reason: `${kind.kind}NotFound` });
  return found;
}

/**
 * @param {string} secret
 * @returns {CredentialsRef}
 */
function login(secret) {
  // The API server does not fold `stringData` into `data` for this kind.
  /** @type {(key: string) => SecretField[]} */
  const fields = (key) => [
    { pointer: `/data/${key}`, encoding: "base64" },
    { pointer: `/stringData/${key}`, encoding: "text" },
  ];
  return { object: { kind: BMC_SECRET, name: secret }, username: fields("username"), password: fields("password") };
}

/**
 * @param {string} address
 * @param {{ name?: string, port?: number, scheme?: string }} protocol
 * @param {boolean} insecure
 */
function originOf(address, { name = "", port = 0, scheme }, insecure) {
  if (!PROTOCOLS.includes(name)) {
    const known = `${PROTOCOLS.slice(0, -1).join(", ")} or ${PROTOCOLS.at(-1)}`;
    throw new DavitError(`the protocol "${name}" is not ${known}`, { reason: "UnknownProtocol" });
  }
  scheme ||= insecure ? "http" : "https";
  if (scheme !== "http" && scheme !== "https") throw invalidAddress(`the scheme "${scheme}" is neither http nor https`);
  if (!(port >= 1 && port <= 65535)) throw invalidAddress(`the port ${port} is not between 1 and 65535`);
  return `${scheme}://${hostOf(address.trim())}:${port}`;
}

/** @param {string} address */
function hostOf(address) {
  if (HOST_NAME.test(address)) return address;
  const ip = address.replace(/^\[+|\]+$/g, "");
  if (IPV4.test(ip)) return ip;
  const problem = invalidAddress(`"${address}" is neither an IP address nor a host name`);
  if (!/^[\da-f:.]+$/i.test(ip)) throw problem;
  try {
    return new URL(`http://[${ip}]`).hostname;
  } catch {
    throw problem;
  }
}

/** @param {string} message */
function invalidAddress(message) {
  return new DavitError(message, { reason: "InvalidAddress" });
}
