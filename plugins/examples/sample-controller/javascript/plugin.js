// Kubernetes' sample controller: each Foo gets a Deployment of nginx.

/** @import { Kind, Resource } from "./sdk/index.js" */

import { cache, cluster, DavitError, events, giveUp, isControlledBy, ownerReference, Plugin } from "./sdk/index.js";

/** @typedef {{ deploymentName?: string, replicas?: number }} Spec */
/** @typedef {Resource & { spec?: Spec, status?: { availableReplicas?: number } }} Foo */
/** @typedef {Resource & { spec: { replicas?: number }, status?: { availableReplicas?: number } }} Deployment */

/** @type {Kind<Foo>} */
const FOO = { apiVersion: "samplecontroller.example.com/v1alpha1", kind: "Foo" };
/** @type {Kind<Deployment>} */
const DEPLOYMENT = { apiVersion: "apps/v1", kind: "Deployment" };

const plugin = new Plugin({
  name: "sample-controller",
  version: "0.1.0",
  description: "Runs a Deployment for each Foo",
});
plugin.define(FOO, "foos", {
  spec: { properties: { deploymentName: { type: "string" }, replicas: { type: "integer", minimum: 1, maximum: 10 } } },
  status: { properties: { availableReplicas: { type: "integer" } } },
});
plugin.allow(FOO, ["read", "patch-status"]);
plugin.allow(DEPLOYMENT, ["read", "create", "patch"]);
plugin.allow(events.EVENT, ["create"]);

plugin.controller(FOO, { owns: [DEPLOYMENT] }, (foo) => {
  const { deploymentName: name, replicas } = foo.spec ?? {};
  if (!name) return giveUp("deploymentName must be specified");

  const deployment = cache.get(DEPLOYMENT, foo.metadata.namespace, name) ?? createDeployment(foo, name);
  if (!isControlledBy(deployment, foo)) {
    const message = `Resource "${name}" already exists and is not managed by Foo`;
    events.warn(foo, "ErrResourceExists", message);
    throw new DavitError(message);
  }

  cluster.update(deployment, ({ spec }) => {
    spec.replicas = replicas ?? spec.replicas;
  });
  cluster.update(foo, (edited) => {
    edited.status = { ...edited.status, availableReplicas: deployment.status?.availableReplicas ?? 0 };
  });
  events.note(foo, "Synced", "Foo synced successfully");
});

/**
 * @param {Foo} foo
 * @param {string} name
 * @returns {Deployment}
 */
function createDeployment(foo, name) {
  const labels = { app: "nginx", controller: foo.metadata.name };
  const template = { metadata: { labels }, spec: { containers: [{ name: "nginx", image: "nginx:latest" }] } };
  const spec = { replicas: foo.spec?.replicas ?? 1, selector: { matchLabels: labels }, template };
  const metadata = { namespace: foo.metadata.namespace, name, ownerReferences: [ownerReference(foo)] };
  return cluster.create({ ...DEPLOYMENT, metadata, spec });
}

export default plugin;
