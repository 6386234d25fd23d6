//! The objects of the whole fleet, kept current by watches.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use anyhow::{Result, bail};
use davit_api::{Plugin, Policy};
use davit_cluster::{CacheHandle, Cluster, Event, Subscription};
use davit_common::kubernetes::watch_served;
use davit_contract::{Kind, ObjectRef, Resource, Watch};
use kube::Client;
use parking_lot::{Mutex, MutexGuard};
use serde::de::DeserializeOwned;

use crate::{pulse::Pulse, row::Row};

pub const METAL: &str = "metal.ironcore.dev/v1alpha1";
pub const FLOWS: [&str; 5] = ["BIOSSettings", "BIOSVersion", "BMCSettings", "BMCVersion", "ComponentVersion"];
pub const SETS: [&str; 5] =
    ["BIOSSettingsSet", "BIOSVersionSet", "BMCSettingsSet", "BMCVersionSet", "ComponentVersionSet"];
pub const LIFECYCLE: [&str; 4] = ["Server", "BMC", "ServerClaim", "ServerMaintenance"];

pub type Rows = BTreeMap<ObjectRef, Row>;

pub struct Fleet {
    pub client: Client,
    pub cluster: Cluster,
    pub pulse: Pulse,
    caches: BTreeMap<Kind, CacheHandle>,
    rows: Arc<Mutex<Rows>>,
    revision: Arc<AtomicU64>,
    _subscriptions: Vec<Subscription>,
}

impl Fleet {
    /// Fails unless the caller may list and watch each of the kinds that the cluster serves.
    pub async fn watch(client: Client) -> Result<Self> {
        let metal = [&LIFECYCLE[..], &FLOWS, &SETS].concat().into_iter().map(|kind| Kind::new(METAL, kind));
        let (cluster, pulse) = (Cluster::new(client.clone()), Pulse::start(client.clone()));
        let caches = tokio::select! {
            caches = watch_served(&cluster, metal.chain([Plugin::KIND, Policy::KIND]).map(Watch::new)) => caches?,
            cause = pulse.api_server_silent() => bail!(cause),
        };
        pulse.settled().await;
        let (rows, revision) = (Arc::<Mutex<Rows>>::default(), Arc::<AtomicU64>::default());
        let subscribe = |(kind, cache): (&Kind, &CacheHandle)| {
            let (kind, rows, revision) = (kind.clone(), rows.clone(), revision.clone());
            cache.replay_and_subscribe(move |Event { old, new, .. }| {
                let mut rows = rows.lock();
                old.iter().for_each(|old| drop(rows.remove(&old.key.of_kind(&kind))));
                rows.extend(
                    new.iter().map(|new| (new.key.of_kind(&kind), Row::new(new.key.of_kind(&kind), &new.json))),
                );
                revision.fetch_add(1, Relaxed);
            })
        };
        let _subscriptions = caches.iter().map(subscribe).collect();
        Ok(Self { client, cluster, pulse, caches, rows, revision, _subscriptions })
    }

    /// A number that grows with each change to an object.
    pub fn revision(&self) -> u64 {
        self.revision.load(Relaxed)
    }

    /// Why the objects may not show the present, if they may not.
    pub fn staleness(&self) -> Option<String> {
        let behind = self.caches.iter().find(|(_, cache)| !cache.is_synced());
        let behind =
            behind.map(|(kind, _)| format!("the watch on {} has broken, so those facts may be old", kind.kind));
        self.pulse.liveness().warning().or(behind)
    }

    pub fn rows(&self) -> MutexGuard<'_, Rows> {
        self.rows.lock()
    }

    pub fn kind(&self, name: &str) -> Option<&Kind> {
        self.caches.keys().find(|kind| kind.kind == name)
    }

    pub fn object<T: DeserializeOwned>(&self, key: &ObjectRef) -> Option<T> {
        serde_json::from_slice(&self.caches.get(&key.kind)?.get(key).ok()??).ok()
    }
}
