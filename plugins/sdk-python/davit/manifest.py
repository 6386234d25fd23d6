"""Builds a plugin's manifest."""

from collections.abc import Sequence
from typing import Literal

from .contract import Kind, Manifest, Method, Selector, Setting, Verb, Watch
from .objects import Object, group_of


class ManifestBuilder:
    """Short ways to fill in `manifest`. Set its other fields directly."""

    def __init__(self, name: str, version: str, description: str) -> None:
        self.manifest: Manifest = {"format": 1, "name": name, "version": version, "description": description}

    def setting(self, setting: Setting) -> None:
        self.manifest.setdefault("settings", []).append(setting)

    def allow(self, kind: Kind, *verbs: Verb, namespace: str | None = None) -> None:
        """Asks for permissions on a kind's objects. No other declaration implies any."""
        self.manifest.setdefault("objects", []).append({"kind": kind, "verbs": list(verbs), "namespace": namespace})

    def allow_redfish(self, method: Method, path: str) -> None:
        """Asks to send a method to BMCs. In the path, `*` is one segment and a final `**` any number."""
        self.manifest.setdefault("redfish", []).append({"method": method, "path": path})

    def allow_http(self, origin: str, *methods: Method) -> None:
        self.manifest.setdefault("http", []).append({"origin": origin, "methods": list(methods)})

    def watch(
        self,
        kind: Kind,
        *,
        namespace: str | None = None,
        selector: Selector | None = None,
        indexes: Sequence[list[str]] = (),
    ) -> Watch:
        """Has the host cache a kind. A kind has one watch, to which each call adds its options."""
        watches = self.manifest.setdefault("watches", [])
        watch = next((it for it in watches if it["kind"] == kind), None)
        if watch is None:
            watch = Watch(kind=kind)
            watches.append(watch)
        if namespace is not None:
            watch["namespace"] = namespace
        if selector is not None:
            watch["selector"] = selector
        watch.setdefault("indexes", []).extend(indexes)
        return watch

    def define(
        self,
        kind: Kind,
        plural: str,
        *,
        spec: Object,
        status: Object | None = None,
        scope: Literal["Namespaced", "Cluster"] = "Namespaced",
        columns: Sequence[Object] = (),
    ) -> None:
        """Declares a CRD with one version, from the JSON schemas of its spec and of its status subresource."""
        group, name = group_of(kind), kind["kind"]
        schema: Object = {"type": "object", "properties": {"spec": {"type": "object", **spec}}}
        if spec.get("required"):
            schema["required"] = ["spec"]
        version: Object = {
            "name": kind["apiVersion"].rpartition("/")[2],
            "served": True,
            "storage": True,
            "additionalPrinterColumns": list(columns),
            "schema": {"openAPIV3Schema": schema},
        }
        if status is not None:
            schema["properties"]["status"] = {"type": "object", **status}
            version["subresources"] = {"status": {}}
        names = {"kind": name, "listKind": f"{name}List", "plural": plural, "singular": name.lower()}
        self.manifest.setdefault("definitions", []).append(
            {
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": {"name": f"{plural}.{group}"},
                "spec": {"group": group, "scope": scope, "names": names, "versions": [version]},
            }
        )
