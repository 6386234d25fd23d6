"""Runs the helpers natively, with stand-ins for the host's functions."""

import json
import unittest
from datetime import timedelta
from typing import Any
from unittest import mock

from componentize_py_types import Err
from wit_world.imports import types

from davit import AdmissionRequest, DavitError, Kind, Object, Plugin, cluster, events, host, metal
from davit.redfish import Reply, path_of

FOO: Kind[Object] = {"apiVersion": "example.com/v1", "kind": "Foo"}


def foo(**fields: Any) -> Object:
    return {**FOO, "metadata": {"name": "a", "uid": "u", "resourceVersion": "1"}, **fields}


def refusal(kind: types.ErrorKind, reason: str) -> Err[types.Error]:
    return Err(types.Error(kind, reason, "refused", 1500))


class HostTest(unittest.TestCase):
    def stand_in(self, function: str, **behaviour: Any) -> mock.Mock:
        stand_in: mock.Mock = self.enterContext(mock.patch(f"wit_world.imports.{function}", **behaviour))
        return stand_in

    def test_an_update_sends_only_changes_and_the_status_last_with_the_new_version(self) -> None:
        stored = foo(metadata={"name": "a", "resourceVersion": "2"})
        patch = self.stand_in("cluster.patch", return_value=host.encode(stored))
        obj = foo(spec={"kept": [1], "on": 1, "gone": 1}, status={"count": 2, "other": 1})
        with cluster.update(obj) as edited:
            edited["spec"].update(on=True, gone=None, absent=None)
            del edited["status"]["count"]
        self.assertEqual(
            [[json.loads(it) for it in call.args[1:]] for call in patch.call_args_list],
            [
                [{"spec": {"on": True, "gone": None}, "metadata": {"resourceVersion": "1"}}, {}],
                [{"status": {"count": None}, "metadata": {"resourceVersion": "2"}}, {"status": True}],
            ],
        )
        self.assertEqual(obj, stored)

    def test_an_update_that_changes_nothing_or_fails_sends_nothing(self) -> None:
        patch, obj = self.stand_in("cluster.patch"), foo(spec={"list": [{"a": 1, "b": 2}]})
        with cluster.update(obj) as edited:
            edited["spec"]["list"] = [{"b": 2, "a": 1, "c": None}]
        with self.assertRaises(DavitError), cluster.update(obj) as edited:
            edited["spec"]["list"].clear()
            raise DavitError("half done")
        patch.assert_not_called()
        self.assertEqual(len(obj["spec"]["list"]), 1)

    def test_the_hosts_error_keeps_its_fields_on_the_way_back(self) -> None:
        sent = refusal(types.ErrorKind.OUTCOME_UNKNOWN, "Lost")
        self.stand_in("cluster.delete", side_effect=sent)
        with self.assertRaises(DavitError) as caught:
            cluster.delete(foo())
        self.assertEqual(caught.exception.retry_after, timedelta(seconds=1.5))
        self.assertEqual(host.error_to_wire(caught.exception), sent.value)

    def test_a_grant_violation_aborts_with_the_plugins_place(self) -> None:
        self.stand_in("cluster.delete", side_effect=refusal(types.ErrorKind.DENIED, "Stopped"))
        abort = self.stand_in("runtime.abort")
        with self.assertRaises(DavitError):
            cluster.delete(foo())
        self.assertRegex(abort.call_args.args[0], r"^at .*test_sdk\.py:\d+$")

    def test_an_event_is_named_as_in_rust_and_its_repeat_is_no_error(self) -> None:
        self.stand_in("runtime.now", return_value=0)
        create = self.stand_in("cluster.create", side_effect=refusal(types.ErrorKind.CONFLICT, "AlreadyExists"))
        events.note(foo(), "Synced", "all\n well")
        self.assertEqual(create.call_args.args[0], types.ObjectRef("v1", "Event", "default", "davit.88177eb8e6299a4c"))

    def test_a_bmc_gives_its_server_the_address_of_its_endpoint_and_its_own_pin(self) -> None:
        protocol = {"name": "Redfish", "port": 443}
        objects = {
            "BMC": {
                "metadata": {"annotations": {"davit.dev/certificate-sha256": "ab", "davit.dev/legacy-tls": " T"}},
                "spec": {"endpointRef": {"name": "e"}, "protocol": protocol, "bmcSecretRef": {"name": "s"}},
            },
            "Endpoint": {"spec": {"ip": "192.0.2.1"}},
        }
        self.stand_in("cache.get", side_effect=lambda target: host.encode(objects[target.kind]))
        target = metal.bmc_target(foo(spec={"bmcRef": {"name": "b"}}), insecure=False)
        self.assertEqual(
            (target["origin"], target["certificateSha256"], target["legacyTls"]), ("https://192.0.2.1:443", "ab", True)
        )


class PureTest(unittest.TestCase):
    def test_an_address_cannot_change_the_meaning_of_the_url(self) -> None:
        def origin(address: str) -> str:
            bmc = {"address": address, "protocol": {"name": "Redfish", "port": 80}}
            return metal.bmc_target(foo(spec={"bmc": bmc}), insecure=True)["origin"]

        self.assertEqual(origin(" bmc.example. "), "http://bmc.example.:80")
        self.assertEqual(origin("[2001:DB8:0::1]"), "http://[2001:db8::1]:80")
        for address in ["", "a@b", "a/b", "a#", "a:80", "10.1", "010.0.0.1", "192.0.2.256", "0x7f000001", "::1%a"]:
            with self.subTest(address), self.assertRaisesRegex(DavitError, "neither an IP address"):
                origin(address)

    def test_a_refusal_quotes_the_bmc_and_a_link_loses_its_host(self) -> None:
        body = {"error": {"@Message.ExtendedInfo": [{"Message": "Busy."}, {"MessageID": "Base.Retry"}, None]}}
        with self.assertRaisesRegex(DavitError, "^the BMC answered GET /a with 503: Busy. Base.Retry$") as caught:
            Reply("GET /a", 503, None, {}, body).success()
        self.assertEqual(caught.exception.kind, "unreachable")
        self.assertEqual(path_of("https://bmc.example/redfish/v1"), "/redfish/v1")

    def test_a_mutator_answers_with_a_patch_and_an_error_forbids(self) -> None:
        plugin = Plugin("test", "0", "")

        @plugin.mutator(FOO, "CREATE")
        def default(obj: Object, _: AdmissionRequest[Object]) -> None:
            obj["spec"].setdefault("size", 1)

        @plugin.validator(FOO, "DELETE")
        def protect(obj: Object, _: AdmissionRequest[Object]) -> None:
            raise DavitError(f"{obj['metadata']['name']} stays")

        kind = {"group": "example.com", "kind": "Foo"}
        self.assertEqual(
            plugin.review({"kind": kind, "operation": "CREATE", "object": foo(spec={"a": 1}), "mutating": True}),
            {"verdict": "allow", "patch": {"spec": {"size": 1}}},
        )
        self.assertEqual(
            plugin.review({"kind": kind, "operation": "DELETE", "object": None, "oldObject": foo()}),
            {"verdict": "forbid", "message": "a stays"},
        )
