//! The API requests that a move makes to either cluster.

use std::{collections::BTreeMap, path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use davit_contract::Resource;
use kube::{
    Api, Client, ResourceExt,
    api::{
        ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, ObjectMeta, Patch, PatchParams,
        PostParams, Preconditions,
    },
};
use metal_api::{BmcSecret, Server};
use serde_json::{Value, json};

use crate::object::{Id, Objects};
use davit_common::kubernetes::{self, explain};

const PAGE_SIZE: u32 = 500;
/// The timeout of a request, which is a little longer than the API server's own.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);

struct Kind {
    resource: ApiResource,
    is_namespaced: bool,
}

/// A cluster and the metal kinds that it serves, including those that Davit does not know.
pub struct Cluster {
    client: Client,
    kinds: BTreeMap<String, Kind>,
}

/// Marks a failure after which the request has certainly had no effect.
#[derive(Debug)]
pub struct Refused(String);

impl std::fmt::Display for Refused {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl Cluster {
    pub async fn connect(kubeconfig: &Path) -> Result<Self> {
        let client = kubernetes::Connection { kubeconfig: Some(kubeconfig.into()), context: None }.connect().await?;
        let metal = Server::KIND;
        let served = send("", optional(client.list_api_group_resources(&metal.api_version))).await?;
        let served = served.into_iter().flat_map(|list| list.resources).filter(|served| !served.name.contains('/'));
        let kinds = served.map(|served| {
            let kind = GroupVersionKind::gvk(metal.group(), metal.version(), &served.kind);
            let resource = ApiResource::from_gvk_with_plural(&kind, &served.name);
            (served.kind, Kind { resource, is_namespaced: served.namespaced })
        });
        Ok(Self { kinds: kinds.collect(), client })
    }

    pub fn serves(&self, kind: &str) -> bool {
        self.kinds.contains_key(kind)
    }

    pub async fn namespace(&self, name: &str) -> Result<Option<ObjectMeta>> {
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        ensure!(is_name, "{name:?} is not a valid name for a namespace");
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", "Namespace"));
        let api = Api::<DynamicObject>::all_with(self.client.clone(), &resource);
        Ok(send("Namespace", optional(api.get(name))).await?.map(|namespace| namespace.metadata))
    }

    /// Lists every cluster-scoped metal object, and the namespaced ones of one namespace or of all.
    pub async fn objects(&self, namespace: Option<&str>) -> Result<Objects> {
        let mut objects = Objects::new();
        for kind in self.kinds.keys() {
            let api = self.api(kind, namespace);
            let mut next = Some(ListParams::default().limit(PAGE_SIZE));
            while let Some(query) = next {
                let page = send("", api.list(&query)).await.with_context(|| format!("cannot list {kind}"))?;
                let token = page.metadata.continue_.filter(|token| !token.is_empty());
                next = token.map(|token| query.continue_token(&token));
                objects.extend(page.items.into_iter().map(|object| {
                    (Id { kind: kind.clone(), namespace: object.namespace(), name: object.name_any() }, object)
                }));
            }
        }
        Ok(objects)
    }

    pub async fn get(&self, id: &Id) -> Result<Option<DynamicObject>> {
        send(&id.kind, optional(self.api_of(id).get(&id.name))).await
    }

    pub async fn create(&self, id: &Id, object: &DynamicObject) -> Result<DynamicObject> {
        send(&id.kind, self.api_of(id).create(&PostParams::default(), object)).await
    }

    pub async fn patch(&self, id: &Id, patch: &Value) -> Result<DynamicObject> {
        send(&id.kind, self.api_of(id).patch(&id.name, &PatchParams::default(), &Patch::Merge(patch))).await
    }

    pub async fn set_status(&self, id: &Id, status: &Value) -> Result<DynamicObject> {
        let patch = Patch::Merge(json!({"status": status}));
        send(&id.kind, self.api_of(id).patch_status(&id.name, &PatchParams::default(), &patch)).await
    }

    pub async fn delete(&self, id: &Id, uid: &str) -> Result<()> {
        let this_one = Preconditions { uid: Some(uid.into()), ..Preconditions::default() };
        let options = DeleteParams::background().preconditions(this_one);
        send(&id.kind, optional(self.api_of(id).delete(&id.name, &options))).await.map(drop)
    }

    fn api_of(&self, id: &Id) -> Api<DynamicObject> {
        self.api(&id.kind, id.namespace.as_deref())
    }

    fn api(&self, kind: &str, namespace: Option<&str>) -> Api<DynamicObject> {
        let Kind { resource, is_namespaced } = &self.kinds[kind];
        match namespace.filter(|_| *is_namespaced) {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, resource),
            None => Api::all_with(self.client.clone(), resource),
        }
    }
}

async fn optional<T>(request: impl Future<Output = kube::Result<T>>) -> kube::Result<Option<T>> {
    match request.await {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
        answered => answered.map(Some),
    }
}

/// Awaits a request with a timeout, and marks a status below 500 as [`Refused`]. `kind` is the kind of the object that
/// the request is about, or empty if it is not about a single object.
async fn send<T>(kind: &str, request: impl Future<Output = kube::Result<T>>) -> Result<T> {
    let answered = tokio::time::timeout(REQUEST_TIMEOUT, request).await;
    answered.map_err(|_| anyhow!("no answer from the API server in {REQUEST_TIMEOUT:?}"))?.map_err(|mut error| {
        let kube::Error::Api(status) = &mut error else { return explain(error) };
        if kind == BmcSecret::KIND.kind {
            // The message is replaced, because validation and admission quote the secret values that they reject.
            status.message = format!("the API server answered {} {}", status.code, status.reason);
        }
        if status.code < 500 { anyhow!(Refused(explain(error).to_string())) } else { explain(error) }
    })
}
