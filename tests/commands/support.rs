//! A real API server and the assertions that the command tests share.

use std::time::Duration;

use clap::{Args, Command};
use davit_dev::ControlPlane;
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams, PostParams},
};
use serde_json::{Value, json};

const KINDS: [&str; 7] =
    ["BMC", "BMCSecret", "BMCVersionSet", "Endpoint", "Server", "ServerBootConfiguration", "ServerClaim"];
pub const API_VERSION: &str = "metal.ironcore.dev/v1alpha1";

pub fn parse<A: Args>(line: &str) -> A {
    let parser = A::augment_args(Command::new("davit").no_binary_name(true));
    A::from_arg_matches(&parser.try_get_matches_from(line.split_whitespace()).unwrap()).unwrap()
}

/// Awaits the future with a timeout, so that a hang fails the test.
pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), future).await.expect("it took too long")
}

#[track_caller]
pub fn assert_fails<T>(result: anyhow::Result<T>, cause: &str) -> String {
    let message = format!("{:#}", result.err().unwrap_or_else(|| panic!("succeeded instead of: {cause}")));
    assert!(message.contains(cause), "expected {cause:?} in: {message}");
    message
}

/// A real API server. Objects are named as `Kind name` or `Kind namespace/name`.
pub struct Cluster {
    plane: ControlPlane,
    pub client: Client,
}

impl Cluster {
    pub async fn start(crds: &[Value]) -> Self {
        let mut plane = ControlPlane::start().await.unwrap();
        plane.install_crds(crds).await.unwrap();
        Self { client: plane.client().await.unwrap(), plane }
    }

    pub fn kubeconfig(&self) -> String {
        self.plane.kubeconfig().display().to_string()
    }

    pub fn api(&self, kind: &str, namespace: Option<&str>) -> Api<DynamicObject> {
        let (group, version) = if kind == "Namespace" { ("", "v1") } else { API_VERSION.split_once('/').unwrap() };
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &resource),
            None => Api::all_with(self.client.clone(), &resource),
        }
    }

    fn locate<'a>(&self, id: &'a str) -> (Api<DynamicObject>, &'a str, &'a str) {
        let (kind, path) = id.split_once(' ').unwrap();
        let (namespace, name) = path.split_once('/').map_or((None, path), |(namespace, name)| (Some(namespace), name));
        (self.api(kind, namespace), kind, name)
    }

    /// Creates the object, and then sets its status if it has one.
    pub async fn create(&self, id: &str, mut object: Value) -> Value {
        let (api, kind, name) = self.locate(id);
        object["apiVersion"] = if kind == "Namespace" { "v1" } else { API_VERSION }.into();
        object["kind"] = kind.into();
        object["metadata"]["name"] = name.into();
        let mut stored =
            api.create(&PostParams::default(), &serde_json::from_value(object.clone()).unwrap()).await.unwrap();
        if let Some(status) = object.get("status") {
            let patch = Patch::Merge(json!({"status": status}));
            stored = api.patch_status(name, &PatchParams::default(), &patch).await.unwrap();
        }
        json!(stored)
    }

    pub async fn get(&self, id: &str) -> Value {
        let (api, _, name) = self.locate(id);
        json!(api.get(name).await.unwrap())
    }

    pub async fn patch(&self, id: &str, patch: Value) {
        let (api, _, name) = self.locate(id);
        api.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await.unwrap();
    }

    /// Lists all objects with their resourceVersions, so that comparing two lists reveals any write.
    pub async fn everything(&self) -> Vec<DynamicObject> {
        let mut objects = Vec::new();
        for kind in KINDS {
            match self.api(kind, None).list(&ListParams::default()).await {
                Err(kube::Error::Api(status)) if status.code == 404 => {}
                listed => objects.extend(listed.unwrap()),
            }
        }
        objects
    }

    pub async fn clear(&self) {
        for object in self.everything().await {
            let api = self.api(&object.types.as_ref().unwrap().kind, object.namespace().as_deref());
            let unhold = Patch::Merge(json!({"metadata": {"finalizers": null}}));
            api.patch(&object.name_any(), &PatchParams::default(), &unhold).await.unwrap();
            api.delete(&object.name_any(), &DeleteParams::default()).await.unwrap();
        }
    }
}
