"""Blinks a Server's indicator light for a while, so that somebody can find the machine."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NotRequired, TypedDict

from davit import After, DavitError, Kind, Outcome, Plugin, Resource, cache, cluster, metal, runtime

Light = Literal["Blinking", "Off"]


class ServerRef(TypedDict):
    name: str


class Spec(TypedDict):
    serverRef: ServerRef
    seconds: int


class Status(TypedDict, total=False):
    state: Literal["Blinking", "Done"]
    since: str


class Beacon(Resource):
    spec: Spec
    status: NotRequired[Status]


KIND: Kind[Beacon] = {"apiVersion": "example.com/v1alpha1", "kind": "ServerBeacon"}
FINALIZER = "example.com/server-beacon"

plugin = Plugin("server-beacon", "0.1.0", "Blinks a Server's indicator light for a while")
plugin.define(
    KIND,
    "serverbeacons",
    spec={
        "required": ["serverRef", "seconds"],
        "properties": {
            "serverRef": {
                "description": "The Server whose light blinks.",
                "type": "object",
                "required": ["name"],
                "properties": {"name": {"type": "string"}},
                # After a change, nothing would turn the first Server's light off.
                "x-kubernetes-validations": [{"rule": "self == oldSelf", "message": "serverRef cannot be changed"}],
            },
            "seconds": {
                "description": "How long the light blinks.",
                "type": "integer",
                "minimum": 1,
                "maximum": 604800,
            },
        },
    },
    status={
        "properties": {
            "state": {"type": "string", "enum": ["Blinking", "Done"]},
            "since": {"description": "When the light began to blink.", "type": "string", "format": "date-time"},
        }
    },
    columns=[{"name": "State", "type": "string", "jsonPath": ".status.state"}],
)
plugin.allow(KIND, "read", "patch", "patch-status")
plugin.allow_redfish("PATCH", "/redfish/v1/Systems/*")
metal.declare(plugin)


@dataclass(frozen=True)
class Plan:
    light: Light | None
    """What to set the light to, or None to leave it alone."""
    status: Status
    """The fields of the status to set."""
    wait: timedelta | None = None


def decide(beacon: Beacon, now: datetime) -> Plan:
    """Works out the next step without calling the host, so that a unit test can run it."""
    status = beacon.get("status", {})
    if status.get("state") == "Done":
        return Plan(None, {})
    if "deletionTimestamp" in beacon["metadata"]:
        return Plan("Off", {})
    duration = timedelta(seconds=beacon["spec"]["seconds"])
    if "since" not in status:
        return Plan("Blinking", {"state": "Blinking", "since": runtime.timestamp(now)}, duration)
    left = datetime.fromisoformat(status["since"]) + duration - now
    return Plan(None, {}, left) if left > timedelta(0) else Plan("Off", {"state": "Done"})


@plugin.controller(KIND, finalizer=FINALIZER)
def reconcile(beacon: Beacon) -> Outcome:
    # Observe.
    is_deleting = "deletionTimestamp" in beacon["metadata"]
    if is_deleting and FINALIZER not in beacon["metadata"].get("finalizers", []):
        return None
    name = beacon["spec"]["serverRef"]["name"]
    server = cache.get(metal.SERVER, None, name)

    # Decide.
    plan = decide(beacon, runtime.now())

    # Act. The finalizer comes first and the status last, so that a pass can be cut short anywhere and repeated.
    if server is None and plan.light == "Blinking":
        raise DavitError(f'Server "{name}" does not exist', kind="not-found")
    cluster.set_finalizer(beacon, FINALIZER, True)
    if server is not None and plan.light is not None:
        metal.open_bmc(server).send("PATCH", metal.system_uri(server), {"IndicatorLED": plan.light}).success()
    if is_deleting:
        cluster.set_finalizer(beacon, FINALIZER, False)
        return None
    with cluster.update(beacon) as edited:
        edited.setdefault("status", {}).update(plan.status)
    return After(plan.wait) if plan.wait else None
