//! Follows the bundle, the plugin directory and the Plugin objects, and tells each name's supervisor what is desired.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    future::pending,
    pin::pin,
    sync::Arc,
};

use davit_api::Plugin;
use davit_contract::{Resource, Watch};
use tokio::{sync::watch, task::JoinSet};
use tokio_util::sync::CancellationToken;

use crate::desired::Embedded;
use crate::{
    context::{Context, LifecycleConfig},
    desired::DesiredPlugin,
    directory::PluginDir,
    error::EssentialPluginFailed,
    objects::plugin_objects,
    report::recorded_last_good,
    supervisor::Supervisor,
};

/// A plugin that ships inside the binary and is turned on.
#[derive(Clone, Copy)]
pub struct Bundled {
    pub name: &'static str,
    pub component: Embedded,
    /// Whether the operator exits if this plugin can never run.
    pub is_essential: bool,
}

/// Runs a supervisor for each plugin name that it has ever seen.
pub struct PluginManager {
    context: Arc<Context>,
    bundled: HashMap<&'static str, Bundled>,
    directory: Option<PluginDir>,
    /// The channel to each name's supervisor.
    desired: HashMap<String, watch::Sender<DesiredPlugin>>,
    supervisors: JoinSet<Result<(), EssentialPluginFailed>>,
    stop: CancellationToken,
}

impl PluginManager {
    pub fn new(config: LifecycleConfig, bundled: Vec<Bundled>, directory: Option<PluginDir>) -> Self {
        Self {
            context: Arc::new(Context::new(config)),
            bundled: bundled.into_iter().map(|plugin| (plugin.name, plugin)).collect(),
            directory,
            desired: HashMap::new(),
            supervisors: JoinSet::new(),
            stop: CancellationToken::new(),
        }
    }

    /// Keeps the plugins as they are desired. It returns only if an essential plugin fails.
    pub async fn run(&mut self) -> EssentialPluginFailed {
        let context = self.context.clone();
        let Context { cluster, leadership, runtime, registry, .. } = &*context;
        let cache = cluster.watch(&Watch::new(Plugin::KIND));
        let (changed, _subscription) = cache.signal_changes();
        // The bundled plugins and the files start to compile while the Plugin objects are being listed.
        self.update_desired(BTreeMap::new());
        let mut first_list = pin!(cluster.wait_for_list(&cache, "no plugin starts until the Plugins can be read"));
        let mut list_as_leader = pin!(async {
            leadership.acquired().await;
            cluster.wait_for_list(&cache, "nothing is reconciled until the Plugins can be read").await;
        });
        let (mut is_listed, mut is_listed_as_leader) = (false, false);
        loop {
            if is_listed {
                let objects: BTreeMap<_, _> =
                    plugin_objects(&cache).into_iter().map(|(name, decoded)| (name, decoded.object)).collect();
                if is_listed_as_leader {
                    let suspended = objects.iter().filter(|(_, plugin)| plugin.spec.suspend);
                    runtime.set_suspended(suspended.map(|(name, _)| name.clone()).collect());
                }
                self.update_desired(objects);
                registry.set_has_plugin_objects();
            }
            let file_change = async {
                match &mut self.directory {
                    Some(directory) => directory.next_change().await,
                    None => pending().await,
                }
            };
            tokio::select! {
                () = &mut first_list, if !is_listed => is_listed = true,
                () = &mut list_as_leader, if is_listed && !is_listed_as_leader => is_listed_as_leader = true,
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

    /// Stops every plugin's controllers. Calls that have started go on.
    pub async fn stop(&mut self) {
        self.stop.cancel();
        while self.supervisors.join_next().await.is_some() {}
    }

    /// Sends each supervisor what is now desired for its name, and starts a supervisor for each new name.
    fn update_desired(&mut self, mut objects: BTreeMap<String, Plugin>) {
        let mut files = self.directory.as_ref().map(|directory| directory.files.clone()).unwrap_or_default();
        let known = objects.keys().chain(files.keys()).chain(self.desired.keys()).cloned();
        let names: BTreeSet<_> = known.chain(self.bundled.keys().map(ToString::to_string)).collect();
        for name in names {
            let Plugin { metadata, spec, status } = objects.remove(&name).unwrap_or_default();
            let (bundled, rollout) = (self.bundled.get(&*name), status.rollout.as_ref());
            let desired = DesiredPlugin {
                // An empty spec counts as no object, so that creating one for the status does not interrupt a start.
                generation: metadata.generation.filter(|_| spec != Default::default()),
                spec,
                last_good: recorded_last_good(&status),
                has_proved_last_good: status.last_good_digest.is_some(),
                has_lost_fallbacks: false,
                recorded_phase: rollout
                    .filter(|it| Some(it.observed_generation) == metadata.generation)
                    .map(|it| it.phase),
                file: files.remove(&name),
                bundled: bundled.map(|plugin| plugin.component),
            };
            self.context.registry.register(&name, status);
            if let Some(sender) = self.desired.get(&name) {
                sender.send_if_modified(|current| std::mem::replace(current, desired) != *current);
                continue;
            }
            let (sender, receiver) = watch::channel(desired);
            let is_essential = bundled.is_some_and(|plugin| plugin.is_essential);
            let supervisor = Supervisor::new(self.context.clone(), name.clone(), is_essential, receiver);
            self.supervisors.spawn(supervisor.run(self.stop.clone()));
            self.desired.insert(name, sender);
        }
    }
}
