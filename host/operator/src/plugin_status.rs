//! Has the leader show what really runs, in a Plugin object for each name.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use davit_api::{DISCOVERED, Finalizer, Plugin, PluginSpec, PluginStatus, Stranded};
use davit_cluster::Watched;
use davit_contract::{Change, Condition, Error, ErrorKind, Kind, PatchOptions, Preconditions, Resource, Watch, Write};
use jiff::Timestamp;
use serde_json::json;

use crate::{
    host::Host,
    plugins,
    roster::{Entry, Standing, kind_of},
    setback::Setback,
    wish::{self, Origin},
};

/// A status is at most this late, and so is written at most this often.
const INTERVAL: Duration = Duration::from_secs(1);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(10);
const MAX_LISTED: usize = 20;
const FINALIZERS: &str = "/metadata/finalizers/*";
/// Zero on a custom object that has been deleted.
const GRACE: &str = "/metadata/deletionGracePeriodSeconds";

pub async fn report(host: Arc<Host>) {
    host.leadership.acquired().await;
    let cache = host.cluster.watch(&Watch::new(Plugin::KIND));
    // For the finalizers of plugins that do not run.
    let mut holders = HashMap::<Kind, Watched>::new();
    let mut failed = HashMap::<String, Instant>::new();
    loop {
        failed.retain(|_, when| when.elapsed() < PAUSE_AFTER_ERROR);
        tokio::time::sleep(INTERVAL).await;
        let Some(objects) = plugins::objects(&cache).filter(|_| cache.is_synced()) else { continue };
        let entries = host.roster.entries();
        let idle = entries.values().filter(|entry| is_idle(entry));
        let kinds: Vec<_> = idle.flat_map(|entry| &entry.remains.finalizers).map(kind_of).collect();
        holders.retain(|kind, _| kinds.contains(kind));
        for kind in kinds {
            let watch = Watch::new(kind.clone()).optional().index([FINALIZERS]).index([FINALIZERS, GRACE]);
            holders.entry(kind).or_insert_with(|| host.cluster.watch(&watch)).synced(|_| {}).await;
        }
        for (name, entry) in entries.iter().filter(|(_, entry)| entry.standing != Standing::Starting) {
            if failed.contains_key(name) {
                continue;
            }
            let stranded = is_idle(entry).then(|| stranded(&entry.remains.finalizers, &holders));
            let Some(change) = decide(name, objects.get(name), entry, stranded) else { continue };
            match write(&host, name, change).await {
                Err(error) if !matches!(error.kind, ErrorKind::Conflict | ErrorKind::NotFound) => {
                    tracing::warn!(plugin = name, %error, "the status could not be written");
                    failed.insert(name.clone(), Instant::now());
                }
                _ => {}
            }
        }
    }
}

fn is_idle(entry: &Entry) -> bool {
    entry.active().is_none() && entry.standing != Standing::Starting
}

async fn write(host: &Host, name: &str, change: Change) -> Result<(), Error> {
    if host.leadership.holds() {
        host.cluster.write(&Write { target: Plugin::KIND.named(name), change }).await?;
    }
    Ok(())
}

fn decide(name: &str, object: Option<&Plugin>, entry: &Entry, stranded: Option<Stranded>) -> Option<Change> {
    let stranded = stranded.filter(|stranded| stranded.count > 0);
    let is_history = entry.standing == Standing::Removed && stranded.is_none();
    let Some(object) = object else {
        let was_just_deleted = entry.generation.is_some();
        let metadata = json!({"name": name, "labels": {DISCOVERED: "true"}});
        let document = json!({"apiVersion": Plugin::KIND.api_version, "kind": Plugin::KIND.kind, "metadata": metadata});
        return (!is_history && !was_just_deleted).then_some(Change::Create(document));
    };
    let (metadata, is_blank) = (&object.metadata, object.spec == PluginSpec::default());
    if entry.generation != metadata.generation.filter(|_| !is_blank) {
        return None;
    }
    if is_history && is_blank && metadata.labels.contains_key(DISCOVERED) {
        let only = Preconditions { uid: metadata.uid.clone(), resource_version: metadata.resource_version.clone() };
        return Some(Change::Delete(only));
    }
    let status = PluginStatus { stranded, ..status(object, entry) };
    let patch = json!({"metadata": {"resourceVersion": metadata.resource_version}, "status": status});
    (status != object.status).then_some(Change::Patch(patch, PatchOptions { status: true, apply_as: None }))
}

fn status(Plugin { metadata, spec, status: before }: &Plugin, entry: &Entry) -> PluginStatus {
    let (active, shadow) = (entry.active(), entry.shadow());
    let crash = active.as_ref().and_then(|version| version.crash());
    let (is_ready, reason, message) = match (&entry.standing, &crash) {
        (Standing::AsWished, Some(crash)) => (false, "Crashing", crash.clone()),
        (Standing::AsWished, None) if shadow.is_some() => (true, "Shadowing", "the source runs as a shadow".into()),
        (standing, _) => (*standing == Standing::AsWished, standing.reason(), standing.message()),
    };
    let mut conditions = before.conditions.clone();
    conditions
        .set(Condition::new("Ready", is_ready, reason, &message, Timestamp::now()).of_generation(metadata.generation));
    let running = active.as_ref().map(|version| &version.choice);
    let recorded = before.last_good.as_ref().and_then(|json| serde_json::from_str(json).ok());
    let last_good = wish::last_good(spec, recorded, running, crash.is_some());
    let setback = if let Standing::Hindered(setback) = &entry.standing { Some(setback) } else { None };
    PluginStatus {
        conditions,
        version: active.as_ref().map(|version| version.guarded.manifest().version.clone()),
        digest: active.as_ref().map(|version| version.guarded.plugin().digest().to_string()),
        source: active.as_ref().map(|version| &version.choice.origin).map(Origin::to_string),
        last_error: setback.map(|setback| davit_sandbox::one_line(&setback.to_string())).or(crash),
        missing_grants: if let Some(Setback::Held(excess)) = setback { excess.clone() } else { Vec::new() },
        last_good: last_good.map(|spec| json!(spec).to_string()),
        shadow: shadow.as_deref().map(crate::shadow::status),
        finalizers: entry.remains.finalizers.clone(),
        webhooks: entry.remains.webhooks.clone(),
        stranded: None,
    }
}

fn stranded(finalizers: &[Finalizer], holders: &HashMap<Kind, Watched>) -> Stranded {
    let (mut all, mut waiting) = (Vec::new(), Vec::new());
    for finalizer in finalizers {
        let (kind, has_it) = (kind_of(finalizer), (FINALIZERS.to_owned(), finalizer.name.clone()));
        let Some(store) = holders.get(&kind).map(|cache| cache.store()) else { continue };
        all.extend(store.lookup(&[has_it.clone()].into()).map(|key| key.of_kind(&kind)));
        waiting.extend(store.lookup(&[has_it, (GRACE.into(), "0".into())].into()).map(|key| key.of_kind(&kind)));
    }
    let listed = waiting.iter().chain(all.iter().filter(|object| !waiting.contains(object))).take(MAX_LISTED);
    Stranded {
        count: all.len() as i64,
        waiting: waiting.len() as i64,
        objects: listed.map(ToString::to_string).collect(),
    }
}
