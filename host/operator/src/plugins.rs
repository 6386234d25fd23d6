use std::{collections::HashMap, future::pending, sync::Arc};

use tokio::{sync::watch, task::JoinSet};
use tokio_util::sync::CancellationToken;

use crate::{
    Bundled, RunError,
    host::Host,
    plugin_dir::{PluginDir, PluginFile},
    supervisor::{Rejection, Supervisor},
};

/// A supervisor for each plugin name that is bundled or has been seen in the directory.
pub struct Plugins {
    host: Arc<Host>,
    bundled: HashMap<&'static str, Bundled>,
    directory: Option<PluginDir>,
    files: HashMap<String, watch::Sender<Option<PluginFile>>>,
    supervisors: JoinSet<Result<(), (String, Rejection)>>,
    stop: CancellationToken,
}

impl Plugins {
    pub fn start(host: Arc<Host>, bundled: HashMap<&'static str, Bundled>, directory: Option<PluginDir>) -> Self {
        let mut initial: HashMap<_, _> = bundled.keys().map(|name| (name.to_string(), None)).collect();
        initial.extend(
            directory.iter().flat_map(|directory| directory.settled.clone()).map(|(name, file)| (name, Some(file))),
        );
        let mut plugins = Self {
            host,
            bundled,
            directory,
            files: HashMap::new(),
            supervisors: JoinSet::new(),
            stop: CancellationToken::new(),
        };
        initial.into_iter().for_each(|(name, file)| plugins.offer(name, file));
        plugins
    }

    fn offer(&mut self, name: String, file: Option<PluginFile>) {
        if let Some(files) = self.files.get(&name) {
            files.send_replace(file);
            return;
        }
        let (sender, files) = watch::channel(file);
        let supervisor = Supervisor::new(self.host.clone(), name.clone(), self.bundled.get(&*name).copied());
        self.supervisors.spawn(supervisor.run(files, self.stop.clone()));
        self.files.insert(name, sender);
    }

    pub async fn follow(&mut self) -> RunError {
        loop {
            let change = async {
                match &mut self.directory {
                    Some(directory) => directory.next_change().await,
                    None => pending().await,
                }
            };
            tokio::select! {
                (name, file) = change => self.offer(name, file),
                Some(ended) = self.supervisors.join_next() => {
                    if let Err((name, rejection)) = ended.expect("a supervisor does not panic") {
                        return RunError::Bundled(name, Box::new(rejection));
                    }
                }
            }
        }
    }

    pub async fn stop(&mut self) {
        self.stop.cancel();
        while self.supervisors.join_next().await.is_some() {}
    }
}
