"""Labels each Server with its manufacturer, so that claims can select by it."""

import json
import re
from typing import Any

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import reconciler
from wit_world.imports import cache, cluster
from wit_world.imports.types import ObjectRef

SERVER = {"apiVersion": "metal.ironcore.dev/v1alpha1", "kind": "Server"}
LABEL = "example.com/vendor"


def encode(document: object) -> bytes:
    return json.dumps(document).encode()


def label_for(server: dict[str, Any]) -> str | None:
    manufacturer = server.get("status", {}).get("manufacturer", "")
    return re.sub("[^a-z0-9]+", "-", manufacturer.lower())[:63].strip("-") or None


class Manifest(exports.Manifest):
    def describe(self) -> bytes:
        fields = ["/status/manufacturer", "/metadata/labels"]
        trigger = {"kind": SERVER, "keys": "itself", "fields": fields}
        return encode(
            {
                "format": 1,
                "name": "vendor-label",
                "version": "0.1.0",
                "description": "Labels each Server with its manufacturer",
                "objects": [{"kind": SERVER, "verbs": ["read", "patch"]}],
                "watches": [{"kind": SERVER}],
                "controllers": [{"kind": SERVER, "triggers": [trigger]}],
            }
        )

    def check(self, settings: bytes) -> None:
        """Accepts any settings, because this plugin has none."""


class Reconciler(exports.Reconciler):
    def reconcile(self, key: ObjectRef, cause: reconciler.Cause) -> reconciler.Outcome:
        try:
            if (document := cache.get(key)) is not None:
                relabel(key, json.loads(document))
        except Err as refusal:
            return reconciler.Outcome_Transient(refusal.value)
        return reconciler.Outcome_Done()


def relabel(key: ObjectRef, server: dict[str, Any]) -> None:
    metadata, wanted = server["metadata"], label_for(server)
    if metadata.get("labels", {}).get(LABEL) != wanted:
        version = metadata["resourceVersion"]
        change = {"resourceVersion": version, "labels": {LABEL: wanted}}
        cluster.patch(key, encode({"metadata": change}), encode({}))
        print(f"labelled as {wanted}")
