//! Sends writes to a control plane, and remembers how to undo them.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use davit_apiserver::{DEFINITION, NAMESPACE, not_served};
use davit_cluster::{Cluster, KIND_NOT_SERVED};
use davit_contract::{Change, Error, ErrorKind, Kind, ObjectRef, PatchOptions, Preconditions, Write};
use futures::{StreamExt, TryStreamExt, stream};
use http::{Method, header};
use serde_json::{Value, json};

use super::definitions::Installed;
use crate::ControlPlane;

const CONCURRENT_REMOVALS: usize = 16;
const POLL: Duration = Duration::from_millis(10);
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Server {
    pub plane: ControlPlane,
    pub client: kube::Client,
    pub cluster: Cluster,
    pub session: u64,
    /// The definitions that were installed through `define`, by name.
    pub definitions: BTreeMap<String, Installed>,
    pub installations: u64,
    pub created: BTreeSet<ObjectRef>,
    /// The API server's own objects that were written to, as they were before.
    originals: BTreeMap<ObjectRef, Value>,
}

impl Server {
    pub async fn start() -> anyhow::Result<Self> {
        let plane = ControlPlane::start().await?;
        let client = plane.client().await?;
        Ok(Self {
            plane,
            cluster: Cluster::new(client.clone()),
            client,
            session: 0,
            definitions: BTreeMap::new(),
            installations: 0,
            created: BTreeSet::new(),
            originals: BTreeMap::new(),
        })
    }

    /// Returns the cluster, unless only a definition from an earlier session serves the kind.
    pub fn serving(&self, kind: &Kind) -> Result<&Cluster, Error> {
        let is_left_over = self.definitions.values().any(|it| it.session != self.session && it.defines(kind));
        if is_left_over { Err(not_served(kind)) } else { Ok(&self.cluster) }
    }

    pub async fn get(&self, target: &ObjectRef) -> Result<Option<Value>, Error> {
        self.cluster.get(target).await?.map(|object| parse(&object)).transpose()
    }

    pub async fn write(&mut self, mut write: Write) -> Result<Option<Value>, Error> {
        let target = write.target.clone();
        self.serving(&target.kind)?;
        if target.kind == DEFINITION {
            self.hand_over_definition(&mut write).await?;
        }
        let is_known = self.created.contains(&target) || self.originals.contains_key(&target);
        if !is_known && !matches!(write.change, Change::Create(_)) {
            self.originals.extend(self.get(&target).await?.map(|original| (target.clone(), original)));
        }
        let reply = self.cluster.write(&write).await;
        let may_exist = reply.as_ref().map_or_else(|error| error.kind == ErrorKind::OutcomeUnknown, |_| true);
        if may_exist && !self.originals.contains_key(&target) {
            self.created.insert(target.clone());
        }
        let reply = parse(&reply?)?;
        if target.kind == DEFINITION {
            return self.settle_definition(&target, &reply).await;
        }
        match write.change.subresource() {
            Some(_) => self.get(&target).await,
            None => Ok(reply.get("metadata").is_some().then_some(reply)),
        }
    }

    /// Starts the next session, and returns its number.
    pub async fn reset(&mut self) -> anyhow::Result<u64> {
        self.session += 1;
        // Webhooks could refuse the other removals, and objects need their namespace and their definition.
        let turn = |target: &ObjectRef| match &target.kind {
            kind if kind.group() == "admissionregistration.k8s.io" => 0,
            kind if *kind == NAMESPACE || *kind == DEFINITION => 2,
            _ => 1,
        };
        for current in 0..=2 {
            let removals = self.created.iter().filter(|target| turn(target) == current).map(|it| self.erase(it));
            stream::iter(removals).buffer_unordered(CONCURRENT_REMOVALS).try_collect::<()>().await?;
        }
        self.created.clear();
        for (target, original) in std::mem::take(&mut self.originals) {
            self.put_back(&target, original).await?;
        }
        self.forget_discovery();
        Ok(self.session)
    }

    pub fn forget_discovery(&mut self) {
        self.cluster = Cluster::new(self.client.clone());
    }

    pub async fn erase(&self, target: &ObjectRef) -> Result<(), Error> {
        match self.force_deletion(target).await {
            Err(error) if error.kind == ErrorKind::NotFound || error.reason == KIND_NOT_SERVED => Ok(()),
            other => other,
        }
    }

    async fn force_deletion(&self, target: &ObjectRef) -> Result<(), Error> {
        let send = async |change| parse(&self.cluster.write(&Write { target: target.clone(), change }).await?);
        let mut object = send(Change::Delete(Preconditions::default())).await?;
        if object["metadata"]["deletionGracePeriodSeconds"].as_u64().is_some_and(|seconds| seconds > 0) {
            let path = self.path_of(target).await?;
            self.request(Method::DELETE, &path, json!({"gracePeriodSeconds": 0})).await?;
        }
        if target.kind == DEFINITION {
            self.await_cleanup(target).await?;
        }
        if !object["metadata"]["finalizers"].is_null() {
            object = send(Change::Patch(json!({"metadata": {"finalizers": null}}), PatchOptions::default())).await?;
        }
        if target.kind == NAMESPACE && !object["spec"]["finalizers"].is_null() {
            object["spec"] = json!({});
            self.request(Method::PUT, &format!("{}/finalize", self.path_of(target).await?), object).await?;
        }
        Ok(())
    }

    async fn put_back(&self, target: &ObjectRef, mut original: Value) -> Result<(), Error> {
        let mut current = self.get(target).await?;
        if current.take_if(|it| !it["metadata"]["deletionTimestamp"].is_null()).is_some() {
            self.erase(target).await?;
        }
        for field in ["uid", "resourceVersion"] {
            original["metadata"][field] = current.as_ref().map_or(Value::Null, |it| it["metadata"][field].clone());
        }
        if current.is_none() {
            return self
                .cluster
                .write(&Write { target: target.clone(), change: Change::Create(original) })
                .await
                .map(drop);
        }
        // A list with one empty entry clears the ownership of all fields.
        original["metadata"]["managedFields"] = json!([{}]);
        self.request(Method::PUT, &self.path_of(target).await?, original).await
    }

    async fn path_of(&self, ObjectRef { kind, namespace, name }: &ObjectRef) -> Result<String, Error> {
        let root = if kind.group().is_empty() { "api" } else { "apis" };
        let scope = namespace.as_ref().map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
        Ok(format!("/{root}/{}{scope}/{}/{name}", kind.api_version, self.cluster.plural(kind).await?))
    }

    /// Sends one of the requests that the operator never makes.
    async fn request(&self, method: Method, path: &str, body: Value) -> Result<(), Error> {
        let failed =
            |cause: &dyn std::fmt::Display| ErrorKind::Unreachable.because(format!("{method} {path}: {cause}"));
        let request =
            http::Request::builder().method(&method).uri(path).header(header::CONTENT_TYPE, "application/json");
        let request = request.body(body.to_string().into_bytes()).map_err(|cause| failed(&cause))?;
        self.client.request_text(request).await.map(drop).map_err(|cause| failed(&cause))
    }

    /// Repeats the probe until it returns a value.
    pub async fn wait_for<T>(
        &self,
        target: &ObjectRef,
        probe: impl AsyncFn() -> Result<Option<T>, Error>,
    ) -> Result<T, Error> {
        let started = Instant::now();
        while started.elapsed() < TIMEOUT {
            match probe().await? {
                Some(value) => return Ok(value),
                None => tokio::time::sleep(POLL).await,
            }
        }
        Err(ErrorKind::Unreachable.because(format!("{target} did not settle within {TIMEOUT:?}")))
    }
}

pub fn parse(reply: &[u8]) -> Result<Value, Error> {
    serde_json::from_slice(reply).map_err(|cause| ErrorKind::Unreachable.because(format!("malformed reply: {cause}")))
}
