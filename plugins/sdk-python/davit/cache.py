"""Reads from the host's cache of the kinds that the manifest watches."""

import json

from wit_world.imports import cache

from . import host
from .contract import Query, Selector
from .objects import Kind, T, with_kind


def get(kind: Kind[T], namespace: str | None, name: str) -> T | None:
    found = host.call(cache.get, host.ref_to_wire({"kind": kind, "namespace": namespace, "name": name}))
    return None if found is None else with_kind(kind, json.loads(found))


def find(
    kind: Kind[T],
    namespace: str | None = None,
    *,
    selector: Selector | None = None,
    fields: dict[str, str] | None = None,
    limit: int | None = None,
) -> list[T]:
    """Returns the matching objects. `fields` has values by JSON pointer, and needs an index on exactly those."""
    query = Query(kind=kind, namespace=namespace, selector=selector or {}, fields=fields or {}, limit=limit)
    return [with_kind(kind, json.loads(found)) for found in host.call(cache.find, host.encode(query))]
