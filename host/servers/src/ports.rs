//! Opens the HTTP and DNS ports that a plugin's manifest declares, and routes them to one of its versions.

use std::{io, net::SocketAddr, sync::Arc};

use davit_budget::{Account, Budget, Pool};
use davit_contract::Manifest;
use davit_controller::{PluginVersion, WeakMap};
use davit_dns::{Binding, Responder};

use crate::{dns::PluginZone, http::ServeError, listener::HttpListener};

/// Why a plugin's port is not open.
#[derive(Debug, thiserror::Error)]
pub enum PortError {
    /// The address cannot be bound now, which may change.
    #[error(transparent)]
    Unavailable(#[from] ServeError),
    /// The manifest's DNS server is malformed.
    #[error("{0}")]
    Invalid(String),
}

/// The open ports of all plugins, by plugin and address. Versions of a plugin share them, so a swap drops no client.
pub struct PortPool {
    budget: Budget,
    http: WeakMap<(String, String), HttpListener>,
    dns: WeakMap<(String, Binding), davit_dns::Server>,
}

impl PortPool {
    pub fn new(budget: Budget) -> Self {
        Self { budget, http: WeakMap::default(), dns: WeakMap::default() }
    }
}

/// The ports of one version of a plugin. A port closes when the last version that has it is dropped.
#[derive(Default)]
pub struct Ports {
    /// A listener for each of the manifest's, in its order.
    http: Vec<Arc<HttpListener>>,
    /// The DNS server, and the upstream servers if it forwards.
    dns: Option<(Arc<davit_dns::Server>, Option<Vec<SocketAddr>>)>,
}

impl Ports {
    /// Opens those of the manifest's ports that are not open yet. After an error it can be called again.
    pub async fn open(&mut self, pool: &PortPool, manifest: &Manifest) -> Result<(), PortError> {
        let plugin = &manifest.name;
        for listener in manifest.listeners.iter().skip(self.http.len()) {
            let key = (plugin.clone(), listener.address.clone());
            self.http.push(match pool.http.get(&key) {
                Some(open) => open,
                None => pool.http.insert(key, HttpListener::bind(plugin, &listener.address, &pool.budget).await?),
            });
        }
        let declared = manifest.dns.as_ref().map(davit_dns::parse).transpose().map_err(PortError::Invalid)?;
        let Some((binding, upstreams)) = declared else { return Ok(()) };
        let key = (plugin.clone(), binding);
        let server = match pool.dns.get(&key) {
            Some(open) => open,
            None => {
                let bound = bind_dns(plugin, binding, &pool.budget);
                pool.dns.insert(key, bound.map_err(|cause| ServeError::Listen(binding.address.to_string(), cause))?)
            }
        };
        self.dns = Some((server, upstreams));
        Ok(())
    }

    /// Has this version answer every request from now on.
    pub fn route_to(&self, version: &Arc<PluginVersion>) {
        for (port, listener) in self.http.iter().zip(&version.manifest().listeners) {
            port.route_to(Some((version.clone(), listener.clone())));
        }
        if let Some((server, upstreams)) = &self.dns {
            server.set_responder(Responder::new(PluginZone::new(version.clone()), upstreams.clone()));
        }
    }

    /// Has no version answer. Closing is not enough, since a version that is still starting may keep a port open.
    pub fn unroute(&self) {
        self.http.iter().for_each(|port| port.route_to(None));
        self.dns.iter().for_each(|(server, _)| server.set_responder(Responder::default()));
    }
}

fn bind_dns(plugin: &str, binding: Binding, budget: &Budget) -> io::Result<davit_dns::Server> {
    let server = davit_dns::Server::bind(binding, Account::new(budget, Pool::Listeners))?;
    tracing::info!(plugin, address = %binding.address, "listening");
    if !binding.is_port_53() {
        tracing::warn!(plugin, "DNS is not on port 53, which is where most clients look");
    }
    Ok(server)
}
