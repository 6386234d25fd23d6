//! A test's client for a real API server. It shares no code with the operator's caches.

use std::{
    collections::BTreeMap,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use davit_contract::{Kind, ObjectRef};
use futures::{StreamExt, TryStreamExt};
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams, Preconditions,
    WatchEvent, WatchParams,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::objects::{Edit, OPERATION, has, target_of, why};

/// How long [`eventually`] waits. The limit is generous, so that a busy machine does not fail a test.
pub(crate) const PATIENCE: Duration = Duration::from_secs(90);

/// Retries `check` until it passes. Panics with its last error if that takes too long.
pub async fn eventually<T>(check: impl AsyncFnMut() -> Result<T, String>) -> T {
    eventually_within(PATIENCE, check).await
}

pub async fn eventually_within<T>(patience: Duration, mut check: impl AsyncFnMut() -> Result<T, String>) -> T {
    let started = Instant::now();
    loop {
        match check().await {
            Ok(value) => return value,
            Err(complaint) => assert!(started.elapsed() < patience, "gave up waiting: {complaint}"),
        }
        // Poll less often as time passes, so that costly checks such as big lists do not become the main load.
        tokio::time::sleep((started.elapsed() / 10).clamp(Duration::from_millis(20), Duration::from_millis(500))).await;
    }
}

#[derive(Clone)]
pub struct Api(pub kube::Client);

impl Api {
    pub async fn connect(kubeconfig: &Path) -> Self {
        Self(davit_cluster::connect(Some(kubeconfig)).await.unwrap())
    }

    /// Applies many objects, several at a time.
    pub async fn apply_all(&self, objects: impl IntoIterator<Item = Value>) -> Vec<ObjectRef> {
        futures::stream::iter(objects).map(|object| self.apply(object)).buffered(32).collect().await
    }

    pub fn of(&self, kind: &Kind, namespace: Option<&str>) -> kube::Api<DynamicObject> {
        let mut resource = ApiResource::from_gvk(&GroupVersionKind::gvk(kind.group(), kind.version(), &kind.kind));
        if kind.kind.ends_with("Settings") {
            resource.plural = kind.kind.to_lowercase();
        }
        match namespace {
            Some(namespace) => kube::Api::namespaced_with(self.0.clone(), namespace, &resource),
            None => kube::Api::all_with(self.0.clone(), &resource),
        }
    }

    /// Applies the object server-side without force, as a GitOps tool would. An error holds the API server's message.
    pub async fn try_apply(&self, object: &Value) -> Result<Value, String> {
        let target = target_of(object);
        let api = self.of(&target.kind, target.namespace.as_deref());
        outcome(api.patch(&target.name, &PatchParams::apply("user"), &Patch::Apply(object)).await)
    }

    /// Applies the object, and then its status if it has one.
    pub async fn apply(&self, object: Value) -> ObjectRef {
        let target = target_of(&object);
        self.try_apply(&object.clone().with(json!({"status": null}))).await.unwrap();
        if !object["status"].is_null() {
            self.set_status(&target, object["status"].clone()).await;
        }
        target
    }

    /// Replaces the `spec` of CRDs that are already installed.
    pub async fn replace_crds(&self, crds: &[Value]) {
        for crd in crds {
            let (target, force) = (target_of(crd), PatchParams::apply("davit-dev").force());
            self.of(&target.kind, None).patch(&target.name, &force, &Patch::Apply(crd)).await.unwrap();
        }
    }

    pub async fn try_patch(&self, target: &ObjectRef, patch: Value) -> Result<Value, String> {
        outcome(
            self.of(&target.kind, target.namespace.as_deref())
                .patch(&target.name, &PatchParams::default(), &Patch::Merge(patch))
                .await,
        )
    }

    pub async fn patch(&self, target: &ObjectRef, patch: Value) {
        self.try_patch(target, patch).await.unwrap();
    }

    pub async fn try_set_status(&self, target: &ObjectRef, status: Value) -> Result<Value, String> {
        let api = self.of(&target.kind, target.namespace.as_deref());
        outcome(api.patch_status(&target.name, &PatchParams::default(), &Patch::Merge(json!({"status": status}))).await)
    }

    pub async fn set_status(&self, target: &ObjectRef, status: Value) {
        self.try_set_status(target, status).await.unwrap();
    }

    pub async fn try_create(&self, object: &Value) -> Result<Value, String> {
        let (target, object) = (target_of(object), serde_json::from_value(object.clone()).unwrap());
        outcome(self.of(&target.kind, target.namespace.as_deref()).create(&Default::default(), &object).await)
    }

    pub async fn try_delete(&self, target: &ObjectRef) -> Result<(), String> {
        self.of(&target.kind, target.namespace.as_deref())
            .delete(&target.name, &Default::default())
            .await
            .map(drop)
            .map_err(complaint)
    }

    /// Deletes the object, and waits until it is gone.
    pub async fn delete(&self, target: &ObjectRef) {
        self.try_delete(target).await.unwrap();
        self.reach(target, Value::Null).await;
    }

    /// Removes an object without giving its plugin the chance to run its finalizer.
    pub async fn vanish(&self, target: &ObjectRef) {
        eventually(async || self.try_vanish(target).await).await;
    }

    /// Makes one attempt at [`Self::vanish`]. The object is first marked as ignored, so that its plugin does not put
    /// the finalizer back before the deletion.
    pub async fn try_vanish(&self, target: &ObjectRef) -> Result<(), String> {
        // The annotation needs a patch of its own: the API server does not store the write that removes the last
        // finalizer from a terminating object.
        self.try_patch(target, json!({"metadata": {"annotations": {OPERATION: "ignore"}}})).await?;
        let bare = self.try_patch(target, json!({"metadata": {"finalizers": null}})).await?;
        let resource_version = bare["metadata"]["resourceVersion"].as_str().map(String::from);
        let only = DeleteParams::default().preconditions(Preconditions { resource_version, uid: None });
        let api = self.of(&target.kind, target.namespace.as_deref());
        api.delete(&target.name, &only).await.map(drop).map_err(complaint)
    }

    /// Returns the object, or null if it does not exist.
    pub async fn get(&self, target: &ObjectRef) -> Value {
        json!(self.of(&target.kind, target.namespace.as_deref()).get_opt(&target.name).await.unwrap())
    }

    pub async fn list(&self, kind: &Kind) -> Vec<Value> {
        let typed = json!({"apiVersion": kind.api_version, "kind": kind.kind});
        self.of(kind, None)
            .list(&ListParams::default())
            .await
            .unwrap()
            .iter()
            .map(|object| json!(object).with(typed.clone()))
            .collect()
    }

    /// Waits until the object has these fields, or is gone if `expected` is null.
    pub async fn reach(&self, target: &ObjectRef, expected: Value) -> Value {
        self.until(target, &format!("{expected:#}"), |object| {
            object.is_null() == expected.is_null() && has(object, &expected)
        })
        .await
    }

    /// Waits until the object's `Ready` condition contains this text.
    pub async fn reach_reason(&self, target: &ObjectRef, text: &str) -> Value {
        self.until(target, text, |object| why(object).contains(text)).await
    }

    /// Waits until exactly `count` objects of the kind satisfy `wanted`, and returns them.
    pub async fn reach_count(&self, kind: &Kind, count: usize, wanted: impl Fn(&Value) -> bool) -> Vec<Value> {
        eventually(async || {
            let (matching, others): (Vec<_>, Vec<_>) = self.list(kind).await.into_iter().partition(&wanted);
            let complaint = format!(
                "{} of {kind} are as wanted, not {count}; another is {:#}",
                matching.len(),
                json!(others.first())
            );
            if matching.len() == count { Ok(matching) } else { Err(complaint) }
        })
        .await
    }

    pub async fn until(&self, target: &ObjectRef, description: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually(async || {
            let object = self.get(target).await;
            if wanted(&object) {
                Ok(object)
            } else {
                Err(format!(
                    "{target} should have {description}\nand is {:#}",
                    object.with(json!({"metadata": {"managedFields": null}}))
                ))
            }
        })
        .await
    }

    /// Records every later version of every object of the kind, so that a test misses no short-lived state.
    pub async fn history(&self, kind: &Kind) -> History {
        let api = self.of(kind, None);
        let since = api.list(&ListParams::default().limit(1)).await.unwrap().metadata.resource_version.unwrap();
        let mut events = api.watch(&WatchParams::default(), &since).await.unwrap().boxed();
        let history = History(Arc::default());
        let versions = history.0.clone();
        tokio::spawn(async move {
            while let Ok(Some(event)) = events.try_next().await {
                if let WatchEvent::Added(object) | WatchEvent::Modified(object) = event {
                    versions.lock().push(json!(object));
                }
            }
        });
        history
    }
}

pub struct History(Arc<Mutex<Vec<Value>>>);

impl History {
    /// Calls `look` with the state of all objects after each recorded change.
    pub fn replay(&self, mut look: impl FnMut(&BTreeMap<String, Value>)) {
        let mut objects = BTreeMap::new();
        for version in self.0.lock().iter() {
            objects.insert(version["metadata"]["name"].to_string(), version.clone());
            look(&objects);
        }
    }

    /// Returns the successive values of a string field of one object, skipping versions that lack or repeat the value.
    pub fn of(&self, name: &str, pointer: &str) -> Vec<String> {
        let versions = self.0.lock();
        let own = versions.iter().filter(|version| version["metadata"]["name"] == name);
        let mut values: Vec<_> =
            own.filter_map(|version| Some(version.pointer(pointer)?.as_str()?.to_owned())).collect();
        values.dedup();
        values
    }

    /// Waits until the field has had at least this many values.
    pub async fn reach(&self, name: &str, pointer: &str, count: usize) -> Vec<String> {
        eventually(async || {
            Some(self.of(name, pointer))
                .filter(|values| values.len() >= count)
                .ok_or(format!("{:?}", self.of(name, pointer)))
        })
        .await
    }
}

fn outcome(result: kube::Result<DynamicObject>) -> Result<Value, String> {
    result.map(|object| json!(object)).map_err(complaint)
}

fn complaint(error: kube::Error) -> String {
    match error {
        kube::Error::Api(status) => format!("{}: {}", status.code, status.message),
        other => other.to_string(),
    }
}
