"""`Plugin`, which pairs each entry of the manifest with the function that serves it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Generic, TypeVar

from wit_world.exports.http_handler import Request, Response
from wit_world.exports.reconciler import Cause

from . import admission, cache, contract
from .admission import AdmissionRequest, Webhook
from .manifest import ManifestBuilder
from .objects import Kind, Object, T, group_of

__all__ = ["After", "Cause", "Event", "GiveUp", "Outcome", "Plugin", "Request", "Response"]

F = TypeVar("F")
Decorator = Callable[[F], F]


@dataclass(frozen=True)
class After:
    """Reconcile again after this time, or sooner on a change."""

    wait: timedelta


@dataclass(frozen=True)
class GiveUp:
    """Retrying will not help. The host logs the message, and reconciles again only on a change."""

    message: str
    reason: str = "Invalid"


Outcome = After | GiveUp | None
"""The result of a reconcile. None says that nothing is left to do until something changes."""
KeyReconciler = Callable[[contract.ObjectRef, Cause], Outcome]
Zone = Callable[[contract.DnsQuestion], contract.DnsAnswer]


@dataclass(frozen=True)
class Event(Generic[T]):
    """A change that an informer hears of. An addition has no `old`, and a deletion no `new`."""

    old: T | None
    new: T | None
    may_be_stale: bool = False


class Plugin(ManifestBuilder):
    """A manifest and its functions. Each call runs in a fresh instance, so no state survives between calls."""

    def __init__(self, name: str, version: str, description: str) -> None:
        super().__init__(name, version, description)
        self._handlers: dict[tuple[str, ...], Any] = {}

    def controller(
        self,
        kind: Kind[T],
        *,
        owns: Sequence[contract.Kind] = (),
        fields: Sequence[str] = (),
        triggers: Sequence[contract.Trigger] = (),
        finalizer: str | None = None,
    ) -> Decorator[Callable[[T], Outcome]]:
        """Declares a function that reconciles each cached object of a kind, and watches the kinds involved.

        With `fields`, an update counts only if one of those JSON pointers changes. The function must itself add the
        `finalizer`, with `cluster.set_finalizer`.
        """
        every: list[contract.Trigger] = [{"kind": kind, "keys": "itself", "fields": list(fields)}, *triggers]
        every.extend({"kind": owned, "keys": "owner"} for owned in owns)

        def register(function: Callable[[T], Outcome]) -> Callable[[T], Outcome]:
            @self.key_controller({"kind": kind, "triggers": every, "finalizer": finalizer})
            def reconcile(key: contract.ObjectRef, _: Cause) -> Outcome:
                found = cache.get(kind, key.get("namespace"), key["name"])
                return None if found is None else function(found)

            return function

        return register

    def key_controller(self, controller: contract.Controller) -> Decorator[KeyReconciler]:
        """Like `controller`, for a function that takes keys, such as standing ones or those of deleted objects."""
        self.manifest.setdefault("controllers", []).append(controller)
        for kind in [controller["kind"], *(trigger["kind"] for trigger in controller["triggers"])]:
            self.watch(kind)
        return self._register("reconcile", *_group_and_name(controller["kind"]))

    def validator(self, kind: Kind[T], *operations: contract.Operation) -> Decorator[Webhook[T]]:
        """Declares a validating webhook."""
        self.manifest.setdefault("admission", []).append({"kind": kind, "operations": list(operations)})
        return self._register("validate", *_group_and_name(kind))

    def mutator(self, kind: Kind[T], *operations: contract.Operation) -> Decorator[Webhook[T]]:
        """Declares a mutating webhook, whose function edits the object in place."""
        self.manifest.setdefault("mutations", []).append({"kind": kind, "operations": list(operations)})
        return self._register("mutate", *_group_and_name(kind))

    def informer(self, name: str, kind: Kind[T]) -> Decorator[Callable[[Event[T]], None]]:
        self.manifest.setdefault("informers", []).append({"name": name, "kind": kind})
        self.watch(kind)
        return self._register("notify", name)

    def listener(self, listener: contract.Listener) -> Decorator[Callable[[Request], Response]]:
        self.manifest.setdefault("listeners", []).append(listener)
        return self._register("handle", listener["name"])

    def dns_zone(self, server: contract.DnsServer) -> Decorator[Zone]:
        self.manifest["dns"] = server
        return self._register("answer")

    def settings_check(self, function: Callable[[contract.Settings], None]) -> Callable[[contract.Settings], None]:
        """Declares a function that refuses settings by raising a `DavitError`. It may not call the host."""
        self._handlers["check",] = function
        return function

    # The component's exports call the methods below.

    def check(self, settings: contract.Settings) -> None:
        if function := self._handlers.get(("check",)):
            function(settings)

    def reconcile(self, key: contract.ObjectRef, cause: Cause) -> Outcome:
        function: KeyReconciler = self._handlers["reconcile", *_group_and_name(key["kind"])]
        return function(key, cause)

    def review(self, request: AdmissionRequest[Object]) -> Object:
        role, kind = "mutate" if request.get("mutating") else "validate", request["kind"]
        if webhook := self._handlers.get((role, kind["group"], kind["kind"])):
            return admission.review(webhook, request)
        return {"verdict": "badRequest", "message": f"the plugin has no webhook for {kind['kind']}"}

    def notify(self, name: str, event: Event[Object]) -> None:
        self._handlers["notify", name](event)

    def handle(self, request: Request) -> Response:
        function: Callable[[Request], Response] = self._handlers["handle", request.listener]
        return function(request)

    def answer(self, question: contract.DnsQuestion) -> contract.DnsAnswer:
        function: Zone = self._handlers["answer",]
        return function(question)

    def _register(self, *key: str) -> Decorator[Any]:
        def register(function: F) -> F:
            if key in self._handlers:
                raise ValueError(f"the plugin already has a function to {' '.join(filter(None, key))}")
            self._handlers[key] = function
            return function

        return register


def _group_and_name(kind: contract.Kind) -> tuple[str, str]:
    return group_of(kind), kind["kind"]
