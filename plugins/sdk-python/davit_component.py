"""The module that componentize-py builds. It serves each export from the `plugin` of the project's `plugin.py`."""

import json

from componentize_py_types import Err
from plugin import plugin
from wit_world import exports
from wit_world.exports import http_handler, informer, reconciler
from wit_world.imports import types

from davit import After, DavitError, Event, GiveUp, host
from davit.crash import reporting_crashes


class Manifest(exports.Manifest):
    @reporting_crashes
    def describe(self) -> bytes:
        return host.encode(plugin.manifest)

    @reporting_crashes
    def check(self, settings: bytes) -> None:
        try:
            plugin.check(json.loads(settings))
        except DavitError as error:
            raise Err(error.message) from None


class Reconciler(exports.Reconciler):
    @reporting_crashes
    def reconcile(self, key: types.ObjectRef, cause: reconciler.Cause) -> reconciler.Outcome:
        try:
            outcome = plugin.reconcile(host.ref_from_wire(key), cause)
        except DavitError as error:
            return reconciler.Outcome_Transient(host.error_to_wire(error))
        match outcome:
            case None:
                return reconciler.Outcome_Done()
            case After(wait):
                return reconciler.Outcome_AgainAfter(host.milliseconds(wait))
            case GiveUp(message, reason):
                return reconciler.Outcome_Terminal(host.error_to_wire(DavitError(message, reason=reason)))
        raise TypeError(f"the reconciler returned {outcome!r}, which is not None, After or GiveUp")


class Admission(exports.Admission):
    @reporting_crashes
    def review(self, request: bytes) -> bytes:
        return host.encode(plugin.review(json.loads(request)))


class HttpHandler(exports.HttpHandler):
    @reporting_crashes
    def handle(self, request: http_handler.Request) -> http_handler.Response:
        return plugin.handle(request)


class Informer(exports.Informer):
    @reporting_crashes
    def notify(self, name: str, event: informer.Event) -> None:
        match event:
            case informer.Event_Added(added):
                decoded = Event(None, json.loads(added))
            case informer.Event_Updated(update):
                decoded = Event(json.loads(update.old), json.loads(update.new))
            case informer.Event_Deleted(deletion):
                decoded = Event(json.loads(deletion.last), None, deletion.may_be_stale)
        try:
            plugin.notify(name, decoded)
        except DavitError as error:
            raise Err(host.error_to_wire(error)) from None


class DnsZone(exports.DnsZone):
    @reporting_crashes
    def answer(self, question: bytes) -> bytes:
        try:
            return host.encode(plugin.answer(json.loads(question)))
        except DavitError as error:
            raise Err(host.error_to_wire(error)) from None
