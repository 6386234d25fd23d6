//! Writes what really runs into the status of a Plugin object for each name, and creates that object if need be.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use davit_api::{DISCOVERED, Finalizer, Plugin, PluginSpec, PluginStatus, Stranded};
use davit_cluster::{CacheHandle, Cluster, Leadership};
use davit_contract::{Change, ErrorKind, Kind, PatchOptions, Preconditions, Resource, Watch, Write};
use jiff::Timestamp;
use serde_json::json;

use crate::{
    events,
    objects::plugin_objects,
    registry::{Entry, Phase, PluginRegistry, kind_of},
    report,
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
            let object = decoded.map(|it| &it.object);
            if let Some(version) = object.and_then(|object| report::known_good(object, entry)) {
                version.keep_track_record(false);
            }
            let Some((change, event)) = decide(name, object, entry, stranded) else { continue };
            match cluster.write(&Write { target: Plugin::KIND.named(name), change }).await {
                Ok(_) if let Some(event) = event => record(&cluster, name, &event).await,
                Err(error) if !matches!(error.kind, ErrorKind::Conflict | ErrorKind::NotFound) => {
                    tracing::warn!(plugin = name, %error, "the status could not be written");
                    failed.insert(name.clone(), Instant::now());
                }
                _ => {}
            }
        }
    }
}

async fn record(cluster: &Cluster, plugin: &str, event: &Write) {
    match cluster.write(event).await {
        Err(error) if error.kind != ErrorKind::Conflict => {
            tracing::warn!(plugin, %error, "an Event could not be recorded")
        }
        _ => {}
    }
}

fn is_stopped(entry: &Entry) -> bool {
    entry.active().is_none() && entry.phase != Phase::Starting
}

/// Returns the write that brings a plugin's object up to date, if one is needed, and the Event to follow it.
fn decide(
    name: &str,
    object: Option<&Plugin>,
    entry: &Entry,
    stranded: Option<Stranded>,
) -> Option<(Change, Option<Write>)> {
    let stranded = stranded.filter(|stranded| stranded.count > 0);
    let is_gone = entry.phase == Phase::Removed && stranded.is_none();
    let Some(object) = object else {
        let was_just_deleted = entry.generation.is_some();
        let metadata = json!({"name": name, "labels": {DISCOVERED: "true"}});
        let document = json!({"apiVersion": Plugin::KIND.api_version, "kind": Plugin::KIND.kind, "metadata": metadata});
        return (!is_gone && !was_just_deleted).then_some((Change::Create(document), None));
    };
    let (metadata, is_blank) = (&object.metadata, object.spec == PluginSpec::default());
    if entry.generation != metadata.generation.filter(|_| !is_blank) {
        return None;
    }
    if is_gone && is_blank && metadata.labels.contains_key(DISCOVERED) {
        let only = Preconditions {
            uid: metadata.uid.clone(),
            resource_version: metadata.resource_version.clone(),
            ..Preconditions::default()
        };
        return Some((Change::Delete(only), None));
    }
    let now = Timestamp::now();
    let status = PluginStatus { stranded, ..report::status(object, entry, now) };
    let patch = json!({"metadata": {"resourceVersion": metadata.resource_version}, "status": status});
    (status != object.status)
        .then(|| (Change::Patch(patch, PatchOptions::of_status()), events::for_change(object, &status, now)))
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
