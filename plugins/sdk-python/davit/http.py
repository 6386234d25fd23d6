"""Requests to the HTTP origins that the manifest names."""

import json
from dataclasses import dataclass
from typing import Any, Self

from wit_world.imports import http_client

from . import host
from .contract import Authorization, Fetch, Method
from .errors import DavitError, ErrorKind
from .objects import Document

_REFUSALS: dict[int, ErrorKind] = {
    401: "denied",
    403: "denied",
    404: "not-found",
    409: "conflict",
    410: "not-found",
    412: "conflict",
    429: "unreachable",
}


@dataclass(frozen=True)
class Fetched:
    """A server's response, whatever its status."""

    request: str
    status: int
    headers: list[tuple[str, str]]
    body: bytes

    def success(self) -> Self:
        """Returns the response if its status is 2xx, and raises an error otherwise."""
        if 200 <= self.status < 300:
            return self
        kind = _REFUSALS.get(self.status, "unreachable" if self.status >= 500 else "invalid")
        raise DavitError(f"{self.request} was answered with {self.status}", kind=kind, reason="HTTPRefused")

    def json(self) -> Any:
        try:
            return json.loads(self.body.decode())
        except ValueError as cause:
            raise DavitError(f"malformed answer to {self.request}: {cause}") from None


def fetch(
    method: Method,
    url: str,
    *,
    headers: dict[str, str] | None = None,
    body: bytes | Document = b"",
    authorization: Authorization | None = None,
) -> Fetched:
    """Sends a request. A body other than bytes is sent as JSON. `authorization` names a Secret for the host to use."""
    named = {name.lower(): value for name, value in (headers or {}).items()}
    if not isinstance(body, bytes):
        named.setdefault("content-type", "application/json")
        body = host.encode(body)
    request = Fetch(method=method, url=url, headers=list(named.items()), authorization=authorization)
    response = host.call(http_client.fetch, host.encode(request), body)
    # Errors leave out the query, which may contain an API key.
    shown = url.partition("?")[0].partition("#")[0]
    return Fetched(f"{method} {shown}", response.status, response.headers, response.body)
