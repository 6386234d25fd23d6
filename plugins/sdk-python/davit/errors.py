"""The error that the host returns to a plugin, and a plugin to the host."""

from datetime import timedelta
from typing import Literal

ErrorKind = Literal["not-found", "conflict", "invalid", "denied", "unreachable", "outcome-unknown"]


class DavitError(Exception):
    """An expected failure. If a reconciler raises it, the host retries with backoff. Any other exception is a crash.

    Decide by `kind`. `reason` is one CamelCase word, by default the kind's name.
    """

    def __init__(
        self, message: str, *, kind: ErrorKind = "invalid", reason: str = "", retry_after: timedelta | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.kind = kind
        self.reason = reason or kind.title().replace("-", "")
        self.retry_after = retry_after
