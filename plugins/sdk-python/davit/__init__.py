"""Helpers for writing a Davit plugin. A project's `plugin.py` declares a `Plugin` under the name `plugin`."""

from . import cache, cluster, contract, events, host, http, metal, redfish, runtime
from .admission import AdmissionRequest
from .errors import DavitError
from .objects import Kind, Metadata, Object, Resource, is_controlled_by, kind_of, owner_reference, ref, subresource
from .plugin import After, Cause, Event, GiveUp, Outcome, Plugin, Request, Response

__all__ = [
    "AdmissionRequest",
    "After",
    "Cause",
    "DavitError",
    "Event",
    "GiveUp",
    "Kind",
    "Metadata",
    "Object",
    "Outcome",
    "Plugin",
    "Request",
    "Resource",
    "Response",
    "cache",
    "cluster",
    "contract",
    "events",
    "host",
    "http",
    "is_controlled_by",
    "kind_of",
    "metal",
    "owner_reference",
    "redfish",
    "ref",
    "runtime",
    "subresource",
]
