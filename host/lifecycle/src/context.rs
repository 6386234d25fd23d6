//! What the supervisors of all plugins share.

use std::{path::PathBuf, sync::Arc};

use davit_budget::Budget;
use davit_cluster::{Cluster, Leadership};
use davit_controller::Runtime;
use davit_sandbox::Sandbox;
use davit_servers::PortPool;
use davit_signature::PublicKey;

use crate::{fetch::Fetcher, loader::Loader, registry::PluginRegistry, settings::SettingValues};

pub struct LifecycleConfig {
    pub cluster: Arc<Cluster>,
    pub leadership: Leadership,
    pub runtime: Arc<Runtime>,
    pub registry: Arc<PluginRegistry>,
    pub sandbox: Sandbox,
    pub budget: Budget,
    pub settings: SettingValues,
    /// The folder that keeps the components that Plugin objects name.
    pub cache_dir: Option<PathBuf>,
    /// If there are any, one of these keys must have signed every plugin that is not bundled.
    pub public_keys: Vec<PublicKey>,
}

pub(crate) struct Context {
    pub cluster: Arc<Cluster>,
    pub leadership: Leadership,
    pub runtime: Arc<Runtime>,
    pub registry: Arc<PluginRegistry>,
    pub loader: Loader,
    pub ports: PortPool,
}

impl Context {
    pub fn new(config: LifecycleConfig) -> Self {
        let LifecycleConfig {
            cluster,
            leadership,
            runtime,
            registry,
            sandbox,
            budget,
            settings,
            cache_dir,
            public_keys,
        } = config;
        let loader =
            Loader { fetcher: Fetcher { cluster: cluster.clone(), cache_dir }, sandbox, settings, public_keys };
        Self { cluster, leadership, runtime, registry, loader, ports: PortPool::new(budget) }
    }
}
