//! One BMC as seen with one set of credentials and one pin.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{
    Config, Credentials,
    device::Device,
    members::Expansion,
    poll::Polls,
    pool::Pool,
    read::Flights,
    session::Sessions,
    target::{Identity, Origin},
    transport::Fleet,
};

/// Never reused, so a cached reply cannot pass to a later client.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ClientId(u64);

pub(crate) struct Client {
    pub id: ClientId,
    pub identity: Identity,
    pub device: Arc<Device>,
    pub sessions: Sessions,
    pub pool: Pool,
    pub flights: Flights,
    pub polls: Polls,
    pub expansion: Expansion,
}

impl Client {
    pub fn new(identity: Identity, device: Arc<Device>) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let client = Arc::new(Self {
            id: ClientId(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            identity,
            device,
            sessions: Default::default(),
            pool: Default::default(),
            flights: Default::default(),
            polls: Default::default(),
            expansion: Default::default(),
        });
        client.device.enrol(&client);
        client
    }

    pub fn fleet(&self) -> &Fleet {
        &self.device.fleet
    }

    pub fn config(&self) -> &Config {
        &self.fleet().config
    }

    pub fn origin(&self) -> &Origin {
        &self.identity.origin
    }

    pub fn credentials(&self) -> &Credentials {
        &self.identity.credentials
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.fleet().cache.lock().forget(self.id);
    }
}
