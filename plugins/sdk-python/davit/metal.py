"""Resolves a Server to its BMC's address and login, as the bundled metal plugins do."""

import re
from ipaddress import ip_address

from . import cache, runtime
from .contract import BmcTarget, CredentialsRef, SecretField
from .errors import DavitError
from .manifest import ManifestBuilder
from .objects import Document, Kind, Object, ref
from .redfish import Bmc

_API_VERSION = "metal.ironcore.dev/v1alpha1"
SERVER: Kind[Object] = {"apiVersion": _API_VERSION, "kind": "Server"}
BMC: Kind[Object] = {"apiVersion": _API_VERSION, "kind": "BMC"}
ENDPOINT: Kind[Object] = {"apiVersion": _API_VERSION, "kind": "Endpoint"}
BMC_SECRET: Kind[Object] = {"apiVersion": _API_VERSION, "kind": "BMCSecret"}

_PROTOCOLS = ("Redfish", "RedfishLocal", "RedfishKube", "RedfishWithRegistryPatch")
_TRUE = ("1", "t", "T", "true", "True", "TRUE")
# The last label starts with a letter, since URL parsers read `10.1` and `0x7f.1` as addresses.
_HOST_NAME = re.compile(r"([\w.-]*\.)?[A-Za-z][\w-]*\.*", re.ASCII)


def declare(plugin: ManifestBuilder) -> None:
    """Declares the permissions, the watches and the setting that `open_bmc` needs. Add the Redfish rules yourself."""
    for kind in (SERVER, BMC, ENDPOINT, BMC_SECRET):
        plugin.allow(kind, "use" if kind is BMC_SECRET else "read")
        plugin.watch(kind)
    explanation = "Use plain HTTP for a BMC that names no scheme"
    plugin.setting({"name": "insecure", "type": "boolean", "help": explanation, "default": "true"})
    warning = "passwords go in clear to BMCs that name no scheme; pass --insecure=false to use HTTPS"
    plugin.manifest.setdefault("warnings", []).append({"setting": "insecure", "value": True, "message": warning})


def open_bmc(server: Document) -> Bmc:
    """Opens a Server's BMC. Policies see the Server as the subject of each write."""
    return Bmc(bmc_target(server, runtime.settings()["insecure"]), ref(server))


def system_uri(server: Document) -> str:
    """The path of the Server's ComputerSystem on its BMC."""
    uri: str | None = server.get("spec", {}).get("systemURI")
    if not uri:
        raise DavitError(f'Server "{server["metadata"]["name"]}" has no spec.systemURI', reason="NoSystemURI")
    return uri


def bmc_target(server: Document, insecure: bool) -> BmcTarget:
    holder, spec = server, server.get("spec", {})
    if "bmcRef" in spec:
        holder = _referenced(BMC, spec["bmcRef"])
        access = holder["spec"]
        addresses = (
            _referenced(ENDPOINT, access["endpointRef"]).get("spec")
            if "endpointRef" in access
            else access.get("access")
        )
        address = (addresses or {}).get("ip", "")
    elif "bmc" in spec:
        access = spec["bmc"]
        address = access.get("address", "")
    else:
        raise DavitError("the Server has neither spec.bmcRef nor spec.bmc", reason="NoBMC")
    annotations = holder["metadata"].get("annotations", {})
    return {
        "origin": _origin(address, access.get("protocol", {}), insecure),
        "credentials": _login(access.get("bmcSecretRef", {}).get("name", "")),
        "certificateSha256": annotations.get("davit.dev/certificate-sha256"),
        "legacyTls": annotations.get("davit.dev/legacy-tls", "").strip() in _TRUE,
    }


def _referenced(kind: Kind[Object], reference: Document) -> Object:
    name = reference.get("name", "")
    if (found := cache.get(kind, None, name)) is None:
        raise DavitError(f'{kind["kind"]} "{name}" does not exist', reason=f"{kind['kind']}NotFound")
    return found


def _login(secret: str) -> CredentialsRef:
    # The API server does not fold `stringData` into `data` for this kind.
    def fields(key: str) -> list[SecretField]:
        return [
            {"pointer": f"/data/{key}", "encoding": "base64"},
            {"pointer": f"/stringData/{key}", "encoding": "text"},
        ]

    return {
        "object": {"kind": BMC_SECRET, "name": secret},
        "username": fields("username"),
        "password": fields("password"),
    }


def _origin(address: str, protocol: Document, insecure: bool) -> str:
    name, port = protocol.get("name", ""), protocol.get("port", 0)
    if name not in _PROTOCOLS:
        known = f"{', '.join(_PROTOCOLS[:-1])} or {_PROTOCOLS[-1]}"
        raise DavitError(f'the protocol "{name}" is not {known}', reason="UnknownProtocol")
    scheme = protocol.get("scheme") or ("http" if insecure else "https")
    if scheme not in ("http", "https"):
        raise DavitError(f'the scheme "{scheme}" is neither http nor https', reason="InvalidAddress")
    if not 1 <= port <= 65535:
        raise DavitError(f"the port {port} is not between 1 and 65535", reason="InvalidAddress")
    return f"{scheme}://{_host(address.strip())}:{port}"


def _host(address: str) -> str:
    if _HOST_NAME.fullmatch(address):
        return address
    try:
        ip = ip_address(address.lstrip("[").rstrip("]"))
    except ValueError:
        ip = None
    # `ip_address` accepts a zone such as `%eth0`, which an origin cannot have.
    if ip is None or "%" in address:
        raise DavitError(f'"{address}" is neither an IP address nor a host name', reason="InvalidAddress")
    return f"[{ip}]" if ip.version == 6 else str(ip)
