"""Records Kubernetes Events, which `kubectl describe` shows beside an object."""

import re

from . import cluster, runtime
from .errors import DavitError
from .objects import Document, Kind, Object, kind_of

EVENT: Kind[Object] = {"apiVersion": "v1", "kind": "Event"}
"""The kind on which the manifest needs `create`."""

_MAX_MESSAGE_CHARS = 1000
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def warn(about: Document, reason: str, message: str) -> None:
    """Records a Warning, once for each version of the object. A failure to record it is only logged."""
    _record("Warning", about, reason, message)


def note(about: Document, reason: str, message: str) -> None:
    """Records a Normal Event, in the same way as `warn`."""
    _record("Normal", about, reason, message)


def _name(metadata: Document, reason: str, message: str) -> str:
    """Hashes the same text as the Rust SDK with FNV-1a, so that an Event has one name in every language."""
    parts = [f'Some("{metadata[it]}")' if it in metadata else "None" for it in ("uid", "resourceVersion")]
    digest = 0xCBF29CE484222325
    for byte in " ".join([*parts, reason, message]).encode(errors="replace"):
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return f"davit.{digest:016x}"


def _record(severity: str, about: Document, reason: str, message: str) -> None:
    metadata, now = about["metadata"], runtime.timestamp(runtime.now())
    message = _CONTROL.sub("", message[:_MAX_MESSAGE_CHARS])
    event = {
        **EVENT,
        "metadata": {"namespace": metadata.get("namespace", "default"), "name": _name(metadata, reason, message)},
        "involvedObject": {**kind_of(about), **{it: metadata.get(it) for it in ("namespace", "name", "uid")}},
        "type": severity,
        "reason": reason,
        "message": message,
        "source": {"component": "davit"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    try:
        cluster.create(event)
    except DavitError as error:
        if error.kind != "conflict":
            runtime.log("warn", f"the Event could not be recorded: {error}")
