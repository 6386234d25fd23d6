//! A version with all that feeds it: ports, triggers, informers and dispatchers.

use std::{collections::HashMap, fmt, net::SocketAddr, sync::Arc};

use davit_cluster::Subscription;
use davit_contract::{Kind, Manifest};
use davit_dns::Responder;
use tokio::task::JoinSet;

use crate::{
    dispatch,
    dns::PluginZone,
    host::Host,
    inform::{self, Inbox},
    listener::Socket,
    setback::Setback,
    version::{Role, Version},
};

/// Versions of a plugin share the sockets that both ask for.
#[derive(Default)]
pub struct Ports {
    http: Vec<Arc<Socket>>,
    dns: Option<(Arc<davit_dns::Server>, Option<Vec<SocketAddr>>)>,
}

impl Ports {
    /// Opens those that are not open yet.
    pub async fn open(&mut self, host: &Host, manifest: &Manifest) -> Result<(), Setback> {
        let plugin = &manifest.name;
        for address in manifest.listeners.iter().skip(self.http.len()).map(|listener| &listener.address) {
            self.http.push(Socket::bind(host, plugin, address).await.map_err(|cause| cannot_listen(address, cause))?);
        }
        let wanted = manifest.dns.as_ref().map(davit_dns::parse).transpose().map_err(Setback::Refused)?;
        let Some((binding, upstreams)) = wanted else { return Ok(()) };
        let key = (plugin.clone(), binding);
        let server = match host.dns_servers.get(&key) {
            Some(server) => server,
            None => {
                let server = davit_dns::Server::bind(binding).map_err(|cause| cannot_listen(binding.address, cause))?;
                tracing::info!(plugin, address = %binding.address, "listening");
                if !binding.is_on_the_usual_port() {
                    tracing::warn!(plugin, "DNS is not on port 53, which is where most clients look");
                }
                host.dns_servers.insert(key, server)
            }
        };
        self.dns = Some((server, upstreams));
        Ok(())
    }
}

fn cannot_listen(address: impl fmt::Display, cause: std::io::Error) -> Setback {
    Setback::Waiting(format!("cannot listen on {address}: {cause}"))
}

pub struct Running {
    pub version: Arc<Version>,
    ports: Ports,
    inboxes: Vec<Arc<Inbox>>,
    _triggers: Vec<Subscription>,
    dispatchers: JoinSet<()>,
}

impl Running {
    /// Its events are queued from now on.
    pub fn new(version: Arc<Version>, ports: Ports, namespaced: &HashMap<Kind, bool>) -> Self {
        let manifest = version.guarded.manifest();
        let (mut triggers, mut inboxes) = (Vec::new(), Vec::new());
        if version.role != Role::Shadow {
            let subscribe = |controller| dispatch::subscribe(&version, controller, namespaced[&controller.kind]);
            triggers.extend(manifest.controllers.iter().flat_map(subscribe));
            inboxes.extend(manifest.informers.iter().map(|informer| inform::attach(&version, informer)));
        }
        Self { version, ports, inboxes, _triggers: triggers, dispatchers: JoinSet::new() }
    }

    pub fn start(&mut self) {
        let Self { version, ports, inboxes, dispatchers, .. } = self;
        let manifest = version.guarded.manifest();
        for (socket, listener) in ports.http.iter().zip(&manifest.listeners) {
            socket.route_to(Some((version.clone(), listener.clone())));
        }
        for controller in manifest.controllers.iter().filter(|_| version.role != Role::Shadow) {
            dispatchers.spawn(dispatch::dispatch(version.clone(), controller.clone()));
        }
        for (informer, inbox) in manifest.informers.iter().zip(inboxes) {
            dispatchers.spawn(inform::deliver(version.clone(), informer.clone(), inbox.clone()));
        }
        if let Some((server, upstreams)) = &ports.dns {
            server.answer_with(Responder::new(PluginZone::new(version.clone()), upstreams.clone()));
        }
    }

    /// A candidate that waits may keep its sockets open, and they must no longer lead here.
    pub fn withdraw(&self) {
        self.ports.http.iter().for_each(|socket| socket.route_to(None));
        self.ports.dns.iter().for_each(|(server, _)| server.answer_with(Responder::default()));
    }

    /// Starts no more calls. Those that have started run to their end.
    pub async fn halt(&mut self) {
        self.dispatchers.shutdown().await;
    }
}
