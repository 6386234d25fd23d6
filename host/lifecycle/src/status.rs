//! Writes what really runs into the status of a Plugin object for each name, and creates that object if need be.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use davit_api::{DISCOVERED, Finalizer, Plugin, PluginSpec, PluginStatus, Stranded};
use davit_cluster::{CacheHandle, Cluster, Leadership};
use davit_contract::{Change, Condition, ErrorKind, Kind, PatchOptions, Preconditions, Resource, Watch, Write};
use davit_services::one_line;
use jiff::Timestamp;
use serde_json::json;

use crate::{
    desired,
    error::StartError,
    objects::plugin_objects,
    registry::{Entry, Phase, PluginRegistry, kind_of},
};

/// A status is written at most this often, and so is at most this late.
const INTERVAL: Duration = Duration::from_secs(1);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(10);
const MAX_LISTED: usize = 20;
const FINALIZERS: &str = "/metadata/finalizers/*";
/// This field is zero on a custom object that has been deleted and waits for its finalizers.
const GRACE_PERIOD: &str = "/metadata/deletionGracePeriodSeconds";

/// Writes while this replica leads, until it is aborted.
pub async fn write_statuses(cluster: Arc<Cluster>, leadership: Leadership, registry: Arc<PluginRegistry>) {
    leadership.acquired().await;
    let cache = cluster.watch(&Watch::new(Plugin::KIND));
    // These caches find the objects that have the finalizer of a plugin that does not run.
    let mut finalized = HashMap::<Kind, CacheHandle>::new();
    let mut failed = HashMap::<String, Instant>::new();
    loop {
        failed.retain(|_, when| when.elapsed() < PAUSE_AFTER_ERROR);
        tokio::time::sleep(INTERVAL).await;
        if !cache.is_synced() {
            continue;
        }
        let (objects, entries) = (plugin_objects(&cache), registry.entries());
        let stopped = entries.values().filter(|entry| is_stopped(entry));
        let kinds: Vec<_> = stopped.flat_map(|entry| &entry.footprint.finalizers).map(kind_of).collect();
        finalized.retain(|kind, _| kinds.contains(kind));
        for kind in kinds {
            let watch = Watch::new(kind.clone()).optional().index([FINALIZERS]).index([FINALIZERS, GRACE_PERIOD]);
            finalized.entry(kind).or_insert_with(|| cluster.watch(&watch)).synced(|_| {}).await;
        }
        for (name, entry) in entries.iter().filter(|(_, entry)| entry.phase != Phase::Starting) {
            let decoded = objects.get(name);
            // A status that was made from an unreadable spec would lose the last good version.
            let is_unreadable = decoded.is_some_and(|decoded| decoded.spec_error.is_some());
            if is_unreadable || failed.contains_key(name) || !leadership.holds() {
                continue;
            }
            let stranded = is_stopped(entry).then(|| stranded(&entry.footprint.finalizers, &finalized));
            let Some(change) = decide(name, decoded.map(|it| &it.object), entry, stranded) else { continue };
            match cluster.write(&Write { target: Plugin::KIND.named(name), change }).await {
                Err(error) if !matches!(error.kind, ErrorKind::Conflict | ErrorKind::NotFound) => {
                    tracing::warn!(plugin = name, %error, "the status could not be written");
                    failed.insert(name.clone(), Instant::now());
                }
                _ => {}
            }
        }
    }
}

fn is_stopped(entry: &Entry) -> bool {
    entry.active().is_none() && entry.phase != Phase::Starting
}

/// Returns the write that brings a plugin's object up to date, if one is needed.
fn decide(name: &str, object: Option<&Plugin>, entry: &Entry, stranded: Option<Stranded>) -> Option<Change> {
    let stranded = stranded.filter(|stranded| stranded.count > 0);
    let is_gone = entry.phase == Phase::Removed && stranded.is_none();
    let Some(object) = object else {
        let was_just_deleted = entry.generation.is_some();
        let metadata = json!({"name": name, "labels": {DISCOVERED: "true"}});
        let document = json!({"apiVersion": Plugin::KIND.api_version, "kind": Plugin::KIND.kind, "metadata": metadata});
        return (!is_gone && !was_just_deleted).then_some(Change::Create(document));
    };
    let (metadata, is_blank) = (&object.metadata, object.spec == PluginSpec::default());
    if entry.generation != metadata.generation.filter(|_| !is_blank) {
        return None;
    }
    if is_gone && is_blank && metadata.labels.contains_key(DISCOVERED) {
        let only = Preconditions { uid: metadata.uid.clone(), resource_version: metadata.resource_version.clone() };
        return Some(Change::Delete(only));
    }
    let status = PluginStatus { stranded, ..status(object, entry) };
    let patch = json!({"metadata": {"resourceVersion": metadata.resource_version}, "status": status});
    (status != object.status).then_some(Change::Patch(patch, PatchOptions { status: true, apply_as: None }))
}

fn status(Plugin { metadata, spec, status: before }: &Plugin, entry: &Entry) -> PluginStatus {
    let (active, shadow) = (entry.active(), entry.shadow());
    let crash = active.as_ref().and_then(|version| version.first_fault());
    let (is_ready, reason, message) = match (&entry.phase, &crash) {
        (Phase::Running, Some(crash)) => (false, "Crashing", crash.clone()),
        (Phase::Running, None) if shadow.is_some() => (true, "Shadowing", "the source runs as a shadow".into()),
        (phase, _) => (*phase == Phase::Running, phase.reason(), phase.message()),
    };
    let mut conditions = before.conditions.clone();
    conditions
        .set(Condition::new("Ready", is_ready, reason, &message, Timestamp::now()).of_generation(metadata.generation));
    let running = entry.source.as_deref().filter(|_| active.is_some());
    let recorded = before.last_good.as_ref().and_then(|json| serde_json::from_str(json).ok());
    let last_good = desired::last_good(spec, recorded, running, crash.is_some());
    let error = if let Phase::Blocked(error) = &entry.phase { Some(error) } else { None };
    PluginStatus {
        conditions,
        version: active.as_ref().map(|version| version.manifest().version.clone()),
        digest: active.as_ref().map(|version| version.plugin.digest().to_string()),
        source: running.map(|source| source.location.to_string()),
        last_error: error.map(|error| one_line(&error.to_string())).or(crash),
        missing_grants: if let Some(StartError::MissingGrants(missing)) = error { missing.clone() } else { Vec::new() },
        last_good: last_good.map(|spec| json!(spec).to_string()),
        shadow: shadow.map(|shadow| shadow.status()),
        finalizers: entry.footprint.finalizers.clone(),
        webhooks: entry.footprint.webhooks.clone(),
        stranded: None,
    }
}

/// Finds the objects that have one of these finalizers. Those that are being deleted are listed first.
fn stranded(finalizers: &[Finalizer], finalized: &HashMap<Kind, CacheHandle>) -> Stranded {
    let (mut all, mut waiting) = (Vec::new(), Vec::new());
    for finalizer in finalizers {
        let (kind, has_it) = (kind_of(finalizer), (FINALIZERS.to_owned(), finalizer.name.clone()));
        let Some(store) = finalized.get(&kind).map(|cache| cache.store()) else { continue };
        all.extend(store.lookup(&[has_it.clone()].into()).map(|key| key.of_kind(&kind)));
        waiting.extend(store.lookup(&[has_it, (GRACE_PERIOD.into(), "0".into())].into()).map(|key| key.of_kind(&kind)));
    }
    let listed = waiting.iter().chain(all.iter().filter(|object| !waiting.contains(object))).take(MAX_LISTED);
    Stranded {
        count: all.len() as i64,
        waiting: waiting.len() as i64,
        objects: listed.map(ToString::to_string).collect(),
    }
}
