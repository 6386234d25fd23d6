"""Kubernetes' sample controller: each Foo gets a Deployment of nginx."""

from typing import NotRequired, TypedDict

from davit import (
    DavitError,
    GiveUp,
    Kind,
    Object,
    Outcome,
    Plugin,
    Resource,
    cache,
    cluster,
    events,
    is_controlled_by,
    owner_reference,
)


class Spec(TypedDict, total=False):
    deploymentName: str
    replicas: int


class Status(TypedDict, total=False):
    availableReplicas: int


class Foo(Resource):
    spec: NotRequired[Spec]
    status: NotRequired[Status]


FOO: Kind[Foo] = {"apiVersion": "samplecontroller.example.com/v1alpha1", "kind": "Foo"}
DEPLOYMENT: Kind[Object] = {"apiVersion": "apps/v1", "kind": "Deployment"}

plugin = Plugin("sample-controller", "0.1.0", "Runs a Deployment for each Foo")
plugin.define(
    FOO,
    "foos",
    spec={
        "properties": {
            "deploymentName": {"type": "string"},
            "replicas": {"type": "integer", "minimum": 1, "maximum": 10},
        }
    },
    status={"properties": {"availableReplicas": {"type": "integer"}}},
)
plugin.allow(FOO, "read", "patch-status")
plugin.allow(DEPLOYMENT, "read", "create", "patch")
plugin.allow(events.EVENT, "create")


@plugin.controller(FOO, owns=[DEPLOYMENT])
def reconcile(foo: Foo) -> Outcome:
    spec = foo.get("spec", {})
    name, replicas = spec.get("deploymentName"), spec.get("replicas")
    if not name:
        return GiveUp("deploymentName must be specified")

    deployment = cache.get(DEPLOYMENT, foo["metadata"]["namespace"], name)
    if deployment is None:
        deployment = cluster.create(new_deployment(foo, name, replicas or 1))
    if not is_controlled_by(deployment, foo):
        message = f'Resource "{name}" already exists and is not managed by Foo'
        events.warn(foo, "ErrResourceExists", message)
        raise DavitError(message)

    if replicas is not None:
        with cluster.update(deployment) as scaled:
            scaled["spec"]["replicas"] = replicas
    with cluster.update(foo) as edited:
        edited.setdefault("status", {})["availableReplicas"] = deployment.get("status", {}).get("availableReplicas", 0)
    events.note(foo, "Synced", "Foo synced successfully")
    return None


def new_deployment(foo: Foo, name: str, replicas: int) -> Object:
    labels = {"app": "nginx", "controller": foo["metadata"]["name"]}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "nginx", "image": "nginx:latest"}]}}
    return {
        **DEPLOYMENT,
        "metadata": {
            "namespace": foo["metadata"]["namespace"],
            "name": name,
            "ownerReferences": [owner_reference(foo)],
        },
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": pod},
    }
