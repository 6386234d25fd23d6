"""Runs a plugin's function on the request that the API server sends to a webhook."""

from collections.abc import Callable
from typing import Generic, NotRequired, TypedDict

from .contract import Operation, Verdict
from .errors import DavitError
from .objects import Object, T
from .patch import merge_patch, without_nulls


class AdmissionRequest(TypedDict, Generic[T]):
    """The main fields of Kubernetes' AdmissionRequest."""

    kind: dict[str, str]
    operation: Operation
    object: NotRequired[T | None]
    oldObject: NotRequired[T | None]
    userInfo: NotRequired[Object]
    dryRun: NotRequired[bool]
    mutating: NotRequired[bool]


Webhook = Callable[[T, AdmissionRequest[T]], Verdict | None]
"""Takes the object, which for a deletion is the old one. Returns None to admit it, or raises a `DavitError`."""


def review(webhook: Webhook[Object], request: AdmissionRequest[Object]) -> Object:
    """Returns the verdict, and for a mutating request also the changes that `webhook` has made to its object."""
    original = request.get("object")
    edited = without_nulls(original or request.get("oldObject"))
    try:
        answer: Object = dict(webhook(edited, request) or {"verdict": "allow"})
    except DavitError as error:
        return {"verdict": "forbid", "message": error.message}
    if request.get("mutating") and original and (patch := merge_patch(original, edited)):
        answer["patch"] = patch
    return answer
