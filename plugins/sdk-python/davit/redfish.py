"""Requests to a BMC. The host logs in, retries the requests that are safe to repeat, and caches replies."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

from wit_world.imports import redfish

from . import host
from .contract import BmcTarget, ObjectRef, ReadOptions, SendOptions
from .errors import DavitError, ErrorKind
from .objects import Document, Object

_ORIGIN = re.compile(r"^(https?:)?//[^/]*/?")


@dataclass(frozen=True)
class Reply:
    """A BMC's reply, whatever its status."""

    request: str
    status: int
    location: str | None
    headers: dict[str, str]
    """The headers that describe the resource, such as `etag` and `allow`, by their names in lower case."""
    body: Object
    """The body, which is empty unless it was a JSON object."""

    def success(self) -> Object:
        """Returns the body if the status is 2xx, and otherwise raises an error that quotes the BMC."""
        if 200 <= self.status < 300:
            return self.body
        kind: ErrorKind = "not-found" if self.status in (404, 410) else "invalid"
        message = f"the BMC answered {self.request} with {self.status}: {self._explanation()}"
        raise DavitError(message, kind="unreachable" if self.status >= 500 else kind, reason="BMCRefused")

    def _explanation(self) -> str:
        error, details = _fields(self.body.get("error")), []
        for holder in (error, self.body):
            info = holder.get("@Message.ExtendedInfo")
            for entry in map(_fields, info if isinstance(info, list) else [info]):
                details.append(entry.get("Message") or entry.get("MessageId") or entry.get("MessageID"))
        return " ".join(str(it) for it in details if it) or str(error.get("message", "no reason given"))


class Bmc:
    """A handle on one BMC, which is valid until the call ends. Policies see `subject` as what its writes affect."""

    def __init__(self, target: BmcTarget, subject: ObjectRef | None = None) -> None:
        self.raw = host.call(redfish.Bmc.open, host.encode(target))
        self._subjects = [subject] if subject else []

    def get(self, link: str, options: ReadOptions | None = None) -> Reply:
        return self._reply(f"GET {link}", host.call(self.raw.read, path_of(link), host.encode(options or {})))

    def send(
        self,
        method: Literal["POST", "PATCH", "PUT", "DELETE"],
        link: str,
        body: Document,
        options: SendOptions | None = None,
    ) -> Reply:
        encoded = host.encode({"subjects": self._subjects, **(options or {})})
        reply = host.call(self.raw.send, redfish.Method[method], path_of(link), host.encode(body), encoded)
        return self._reply(f"{method} {link}", reply)

    def _reply(self, request: str, reply: redfish.Reply) -> Reply:
        try:
            body = _fields(json.loads(reply.body.decode(errors="replace")))
        except ValueError:
            body = {}
        return Reply(request, reply.status, reply.location, dict(self.raw.headers()), body)


def path_of(link: str) -> str:
    """Removes the scheme and host from a link, since requests go to the BMC that was opened."""
    return _ORIGIN.sub("/", link)


def _fields(value: Any) -> Object:
    return value if isinstance(value, dict) else {}
