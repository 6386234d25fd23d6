"""Kubernetes objects, which are plain dictionaries, and their kinds and owners."""

from collections.abc import Mapping
from typing import Any, Generic, NotRequired, Required, TypedDict, TypeVar, cast

from . import contract

Object = dict[str, Any]
"""An object, or a part of one, that has no type of its own."""
Document = Mapping[str, Any]
"""An `Object` or any TypedDict."""
T = TypeVar("T", bound=Document)


class Kind(contract.Kind, Generic[T]):
    """A kind whose objects have the type `T`. Nothing checks that type at run time."""

    _objects: NotRequired[T]
    """Never set. A type checker infers `T` only through a field."""


class OwnerReference(TypedDict):
    apiVersion: str
    kind: str
    name: str
    uid: str
    controller: NotRequired[bool]
    blockOwnerDeletion: NotRequired[bool]


class Metadata(TypedDict, total=False):
    name: Required[str]
    namespace: str
    uid: str
    resourceVersion: str
    generation: int
    creationTimestamp: str
    deletionTimestamp: str
    labels: dict[str, str]
    annotations: dict[str, str]
    finalizers: list[str]
    ownerReferences: list[OwnerReference]


class Resource(TypedDict):
    """The base for the type of a kind's objects, which needs only the fields that the plugin uses."""

    apiVersion: str
    kind: str
    metadata: Metadata


def kind_of(obj: Document) -> contract.Kind:
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"]}


def group_of(kind: contract.Kind) -> str:
    return kind["apiVersion"].rpartition("/")[0]


def subresource(kind: contract.Kind, name: str) -> contract.Kind:
    """The kind as which a permission names a subresource, such as `Deployment/scale`."""
    return {"apiVersion": kind["apiVersion"], "kind": f"{kind['kind']}/{name}"}


def with_kind(kind: Kind[T], obj: Object) -> T:
    """Fills in `apiVersion` and `kind`, which the API server leaves out of the items of some lists."""
    return cast(T, {**kind_of(kind), **obj})


def ref(obj: Document) -> contract.ObjectRef:
    metadata = obj["metadata"]
    return {"kind": kind_of(obj), "namespace": metadata.get("namespace"), "name": metadata.get("name", "")}


def owner_reference(owner: Document) -> OwnerReference:
    """The entry of `metadata.ownerReferences` that makes `owner` an object's controller."""
    return {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": True,
        "blockOwnerDeletion": True,
    }


def is_controlled_by(obj: Document, owner: Document) -> bool:
    """Whether `owner` is the object's controller, judged by UID."""
    owners = obj["metadata"].get("ownerReferences", [])
    return any(it.get("controller") and it["uid"] == owner["metadata"]["uid"] for it in owners)
