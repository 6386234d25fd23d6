"""Requests to the API server."""

import builtins
import json
from dataclasses import dataclass
from typing import Generic, cast

from wit_world.imports import cluster

from . import host
from .contract import ListOptions, PatchOptions, Preconditions, Propagation, Query, Selector
from .errors import DavitError
from .objects import Document, Kind, Object, T, ref, with_kind
from .patch import merge_patch, without_nulls


@dataclass(frozen=True)
class Page(Generic[T]):
    items: builtins.list[T]
    token: str | None
    """The option `continue` for the next page, or None on the last."""


def get(kind: Kind[T], namespace: str | None, name: str) -> T | None:
    """Reads an object, bypassing the cache. Use it before a decision that cannot be taken back."""
    found = host.call(cluster.get, host.ref_to_wire({"kind": kind, "namespace": namespace, "name": name}))
    return None if found is None else with_kind(kind, json.loads(found))


def list(kind: Kind[T], namespace: str | None = None, *, selector: Selector | None = None) -> builtins.list[T]:
    """Lists objects as a consistent snapshot, bypassing the cache."""
    query = Query(kind=kind, namespace=namespace, selector=selector or {})
    return [with_kind(kind, json.loads(found)) for found in host.call(cluster.list, host.encode(query))]


def list_page(
    kind: Kind[T], namespace: str | None = None, *, selector: Selector | None = None, options: ListOptions | None = None
) -> Page[T]:
    query = Query(kind=kind, namespace=namespace, selector=selector or {})
    page = json.loads(host.call(cluster.list_page, host.encode(query), host.encode(options or {})))
    return Page([with_kind(kind, item) for item in page["items"]], page.get("continue"))


def create(obj: T) -> T:
    """Creates an object, which has a `metadata.name` or a `metadata.generateName`, and returns it as stored."""
    stored = host.call(cluster.create, host.ref_to_wire(ref(obj)), host.encode(without_nulls(obj)))
    return cast(T, json.loads(stored))


class update(Generic[T]):
    """Writes what a `with` block changes in a copy of the object, unless the object has changed since it was read.

        with cluster.update(deployment) as edited:
            edited["spec"]["replicas"] = 3

    If nothing changes, nothing is sent. The status is written last, in a request of its own. Afterwards the original
    holds the stored object, so it can be updated again.
    """

    def __init__(self, obj: T) -> None:
        self._stored = cast(Object, obj)
        self._edited: T = without_nulls(obj)

    def __enter__(self) -> T:
        return self._edited

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            patch = merge_patch(self._stored, self._edited)
            status = {"status": patch.pop("status")} if "status" in patch else {}
            self._send(patch, {})
            self._send(status, {"status": True})

    def _send(self, patch: Object, options: PatchOptions) -> None:
        if patch:
            patch.setdefault("metadata", {})["resourceVersion"] = self._stored["metadata"]["resourceVersion"]
            stored = _patch(self._stored, patch, options)
            self._stored.clear()
            self._stored.update(stored)


def set_finalizer(obj: Document, finalizer: str, present: bool) -> None:
    """Adds or removes a finalizer, as `update` would."""
    finalizers = obj["metadata"].get("finalizers", [])
    if (finalizer in finalizers) != present:
        others = [it for it in finalizers if it != finalizer]
        with update(obj) as edited:
            edited["metadata"]["finalizers"] = [*others, finalizer] if present else others


def apply(obj: T, field_manager: str, *, force: bool = True) -> T:
    """Sends a server-side apply. Without `force`, a field that another manager owns is a conflict."""
    return cast(T, _patch(obj, without_nulls(obj), {"applyAs": field_manager, "unforced": not force}))


def scale(obj: Document, replicas: int) -> None:
    """Sets the replicas. The manifest needs `patch` on `subresource(kind, "scale")`."""
    _patch(obj, {"spec": {"replicas": replicas}}, {"scale": True})


def delete(obj: Document, propagation: Propagation | None = None) -> None:
    """Deletes the object, by its UID if it has one. An object that is already gone is not an error."""
    _delete(obj, {"propagationPolicy": propagation})


def evict(pod: Document) -> None:
    """Like `delete`, but respects disruption budgets. The manifest needs `create` on the subresource `eviction`."""
    _delete(pod, {"evict": True})


def _patch(obj: Document, patch: Document, options: PatchOptions) -> Object:
    stored = host.call(cluster.patch, host.ref_to_wire(ref(obj)), host.encode(patch), host.encode(options))
    return cast(Object, json.loads(stored))


def _delete(obj: Document, options: Preconditions) -> None:
    options["uid"] = obj["metadata"].get("uid")
    try:
        host.call(cluster.delete, host.ref_to_wire(ref(obj)), host.encode(options))
    except DavitError as error:
        if error.kind != "not-found":
            raise
