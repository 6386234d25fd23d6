//! A version of a plugin together with all that calls it: its controllers, its informers and its ports.

use std::sync::Arc;

use davit_controller::{CallObserver, Controllers, PluginVersion};
use davit_servers::Ports;

use crate::desired::PluginSource;

pub struct Running {
    pub version: Arc<PluginVersion>,
    pub source: Arc<PluginSource>,
    pub controllers: Controllers,
    pub ports: Ports,
}

impl Running {
    /// The version's events are queued from now on.
    pub fn new(version: Arc<PluginVersion>, source: PluginSource, ports: Ports) -> Self {
        Self { controllers: Controllers::new(version.clone()), version, source: Arc::new(source), ports }
    }

    pub fn start(&mut self, observer: CallObserver) {
        self.ports.route_to(&self.version);
        self.controllers.start(observer);
    }
}
