"""Time, randomness, the log, settings and the work queue."""

import json
from datetime import UTC, datetime, timedelta
from typing import Literal, cast

from wit_world.imports import runtime

from . import host
from .contract import ObjectRef, Settings
from .crash import caller

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MAX_RANDOM_BYTES = 0xFFFF


def now() -> datetime:
    return _EPOCH + timedelta(milliseconds=runtime.now())


def timestamp(time: datetime) -> str:
    """Writes a time as Kubernetes does, in whole seconds. `datetime.fromisoformat` reads it."""
    return time.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def random(length: int) -> bytes:
    """Returns bytes that are strong enough for keys and passwords."""
    if not 0 <= length <= _MAX_RANDOM_BYTES:
        raise ValueError(f"{length} is not a length from 0 to {_MAX_RANDOM_BYTES}")
    return runtime.random(length)


def log(level: Literal["debug", "info", "warn", "error"], message: str) -> None:
    """Writes to the operator's log, with the caller's file and line."""
    runtime.log(runtime.Level[level.upper()], message, caller())


def settings() -> Settings:
    """The declared settings that have a value, by name. Durations are in milliseconds."""
    return cast(Settings, json.loads(runtime.settings()))


def wake(key: ObjectRef) -> None:
    """Queues a key of one of this plugin's controllers."""
    runtime.wake(host.ref_to_wire(key))
