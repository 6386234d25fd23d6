"""JSON merge patches."""

from typing import Any

from .objects import Document, Object


def without_nulls(value: Any) -> Any:
    """Copies a document without the fields that are None, which Kubernetes treats as absent."""
    if isinstance(value, dict):
        return {name: without_nulls(field) for name, field in value.items() if field is not None}
    if isinstance(value, list | tuple):
        return [without_nulls(item) for item in value]
    return value


def merge_patch(old: Document, new: Document) -> Object:
    """The patch that turns `old` into `new`, which is empty if they are the same."""
    return _difference(without_nulls(old), without_nulls(new))


def _difference(old: Object, new: Object) -> Object:
    patch: Object = {name: None for name in old if name not in new}
    for name, value in new.items():
        before = old.get(name)
        if isinstance(before, dict) and isinstance(value, dict):
            if inner := _difference(before, value):
                patch[name] = inner
        # Python takes True for 1, and JSON does not.
        elif before != value or isinstance(before, bool) != isinstance(value, bool):
            patch[name] = value
    return patch
