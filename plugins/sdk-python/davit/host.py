"""Conversions to and from the raw bindings in `wit_world.imports`, which offer all that the helpers leave out."""

import json
from collections.abc import Callable
from datetime import timedelta
from typing import ParamSpec, TypeVar, cast

from componentize_py_types import Err
from wit_world.imports import runtime, types

from .contract import ObjectRef
from .crash import caller
from .errors import DavitError, ErrorKind

P = ParamSpec("P")
R = TypeVar("R")


def call(function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Calls a raw binding, and raises its error as a `DavitError`. A grant violation ends the call here."""
    try:
        return function(*args, **kwargs)
    except Err as refusal:
        error: types.Error = refusal.value
    if error.reason == "Stopped":
        runtime.abort(f"at {caller()}")
    kind = cast(ErrorKind, error.kind.name.lower().replace("_", "-"))
    wait = None if error.retry_after_ms is None else timedelta(milliseconds=error.retry_after_ms)
    raise DavitError(error.message, kind=kind, reason=error.reason, retry_after=wait)


def encode(document: object) -> bytes:
    return json.dumps(document, separators=(",", ":"), allow_nan=False).encode()


def milliseconds(span: timedelta) -> int:
    """Rounds up, so that a timer never falls due early."""
    return max(0, -(-span // timedelta(milliseconds=1)))


def ref_to_wire(target: ObjectRef) -> types.ObjectRef:
    kind = target["kind"]
    return types.ObjectRef(kind["apiVersion"], kind["kind"], target.get("namespace"), target["name"])


def ref_from_wire(key: types.ObjectRef) -> ObjectRef:
    return {"kind": {"apiVersion": key.api_version, "kind": key.kind}, "namespace": key.namespace, "name": key.name}


def error_to_wire(error: DavitError) -> types.Error:
    kind = types.ErrorKind[error.kind.upper().replace("-", "_")]
    wait = None if error.retry_after is None else milliseconds(error.retry_after)
    return types.Error(kind, error.reason, error.message, wait)
