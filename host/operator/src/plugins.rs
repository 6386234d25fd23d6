//! Gathers the wish for each name from the bundle, the directory and the Plugin objects.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    future::pending,
    sync::Arc,
};

use davit_api::Plugin;
use davit_cluster::Watched;
use davit_contract::{Query, Resource, Watch};
use tokio::{
    sync::{Notify, watch},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

use crate::{Bundled, RunError, host::Host, plugin_dir::PluginDir, supervisor::Supervisor, wish::Wish};

/// A supervisor for each name that has been seen.
pub struct Plugins {
    host: Arc<Host>,
    bundled: HashMap<&'static str, Bundled>,
    directory: Option<PluginDir>,
    wishes: HashMap<String, watch::Sender<Wish>>,
    supervisors: JoinSet<Result<(), RunError>>,
    stop: CancellationToken,
}

/// By name. None if one of them cannot be read, since leaving it out could undo a suspension.
pub fn objects(cache: &Watched) -> Option<BTreeMap<String, Plugin>> {
    let parse =
        |json: bytes::Bytes| serde_json::from_slice::<Plugin>(&json).map(|plugin| (plugin.name().to_owned(), plugin));
    let all: Result<_, _> = cache.store().find(&Query::all(Plugin::KIND)).into_iter().map(parse).collect();
    all.inspect_err(|error| tracing::error!(%error, "a Plugin does not fit its definition; nothing is changed")).ok()
}

impl Plugins {
    pub fn new(host: Arc<Host>, bundled: Vec<Bundled>, directory: Option<PluginDir>) -> Self {
        let bundled = bundled.into_iter().map(|plugin| (plugin.name, plugin)).collect();
        Self {
            host,
            bundled,
            directory,
            wishes: HashMap::new(),
            supervisors: JoinSet::new(),
            stop: CancellationToken::new(),
        }
    }

    pub async fn follow(&mut self) -> RunError {
        let (cache, changed) = (self.host.cluster.watch(&Watch::new(Plugin::KIND)), Arc::new(Notify::new()));
        let notify = changed.clone();
        let _subscription = cache.subscribe(move |_| notify.notify_one());
        self.offer(BTreeMap::new());
        let (host, kind) = (self.host.clone(), Plugin::KIND);
        let mut first_list =
            std::pin::pin!(host.await_list(&cache, &kind, "no plugin starts until the Plugins can be read"));
        let mut as_the_leader = std::pin::pin!(async {
            host.leadership.acquired().await;
            host.await_list(&cache, &kind, "nothing is reconciled until the Plugins can be read").await;
        });
        let (mut is_listed, mut is_caught_up) = (false, false);
        loop {
            if let Some(objects) = objects(&cache).filter(|_| is_listed) {
                let suspended = objects.iter().filter(|(_, it)| it.spec.suspend).map(|(name, _)| name.clone());
                host.suspended.send_replace(is_caught_up.then(|| suspended.collect()));
                self.offer(objects);
                host.are_wishes_whole.send_replace(true);
            }
            let file_change = async {
                match &mut self.directory {
                    Some(directory) => directory.next_change().await,
                    None => pending().await,
                }
            };
            tokio::select! {
                () = &mut first_list, if !is_listed => is_listed = true,
                () = &mut as_the_leader, if is_listed && !is_caught_up => is_caught_up = true,
                _ = file_change => {}
                () = changed.notified() => {}
                Some(ended) = self.supervisors.join_next() => {
                    if let Err(error) = ended.expect("a supervisor does not panic") {
                        return error;
                    }
                }
            }
        }
    }

    fn offer(&mut self, mut objects: BTreeMap<String, Plugin>) {
        let mut files = self.directory.as_ref().map(|directory| directory.settled.clone()).unwrap_or_default();
        let known = objects.keys().chain(files.keys()).chain(self.wishes.keys()).cloned();
        let names: BTreeSet<_> = known.chain(self.bundled.keys().map(ToString::to_string)).collect();
        for name in names {
            let Plugin { metadata, spec, status } = objects.remove(&name).unwrap_or_default();
            let bundled = self.bundled.get(&*name);
            let wish = Wish {
                // A spec that says nothing is as good as none, so making one interrupts no start.
                generation: metadata.generation.filter(|_| spec != Default::default()),
                spec,
                last_good: status.last_good.as_ref().and_then(|json| serde_json::from_str(json).ok()),
                file: files.remove(&name),
                bundled: bundled.map(|plugin| plugin.component),
            };
            self.host.roster.enrol(&name, status);
            if let Some(wishes) = self.wishes.get(&name) {
                wishes.send_if_modified(|current| std::mem::replace(current, wish) != *current);
                continue;
            }
            let (sender, wishes) = watch::channel(wish);
            let is_essential = bundled.is_some_and(|plugin| plugin.is_essential);
            self.supervisors
                .spawn(Supervisor::new(self.host.clone(), name.clone(), is_essential, wishes).run(self.stop.clone()));
            self.wishes.insert(name, sender);
        }
    }

    pub async fn stop(&mut self) {
        self.stop.cancel();
        while self.supervisors.join_next().await.is_some() {}
    }
}
