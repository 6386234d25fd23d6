//! Builds the layers for each BMC when it is first opened, and drops them when nobody uses them.

use std::collections::HashMap;
use std::sync::{Arc, Once, Weak};

use davit_address::Origin;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use crate::{
    bmc::Bmc,
    cache::{ClientCache, DeviceCache},
    config::Config,
    connection::outside_networks,
    device::Device,
    error::{ConfigError, Error},
    field_lists::FieldLists,
    http_client::{HttpClient, RequestCounts},
    lru::Lru,
    poll::Poller,
    pool::Pool,
    read::Reader,
    session::{DeviceSessions, Session},
    target::{Identity, Target},
    tasks::Tasks,
    tls::Tls,
};

/// Keeps a fleet-wide logout within the usual limit on open files.
const CONCURRENT_LOGOUTS: usize = 256;

/// The entry point, which opens handles on BMCs. Clones share all state.
#[derive(Clone)]
pub struct Transport {
    fleet: Arc<Fleet>,
    registry: Arc<Mutex<Registry>>,
    sweeper: Arc<Once>,
}

/// The state that all BMCs share. No lock in it is held across a request, so one BMC cannot delay another.
struct Fleet {
    config: Arc<Config>,
    tls: Arc<Tls>,
    lru: Arc<Mutex<Lru>>,
    field_lists: Arc<FieldLists>,
    idle_slots: Arc<Semaphore>,
    request_counts: Arc<Mutex<RequestCounts>>,
    tasks: Tasks,
    started: Instant,
}

#[derive(Default)]
struct Registry {
    devices: HashMap<Origin, DeviceEntry>,
    clients: HashMap<Identity, ClientEntry>,
}

/// The state that all clients of one BMC share.
struct DeviceEntry {
    device: Arc<Device>,
    cache: Arc<DeviceCache>,
    sessions: Arc<DeviceSessions>,
    /// The keys of the BMC's clients in the registry.
    identities: Vec<Identity>,
}

struct ClientEntry {
    bmc: Bmc,
    last_used: Instant,
}

impl Transport {
    pub fn new(config: Config) -> Result<Self, ConfigError> {
        config.validate()?;
        let fleet = Fleet {
            tls: Arc::new(Tls::new(config.ca_pem.as_deref())?),
            lru: Arc::new(Mutex::new(Lru::new(config.max_cache_bytes))),
            field_lists: Arc::new(FieldLists::new()),
            idle_slots: Arc::new(Semaphore::new(config.max_idle_connections)),
            request_counts: Arc::default(),
            tasks: Tasks::default(),
            started: Instant::now(),
            config: Arc::new(config),
        };
        Ok(Self { fleet: Arc::new(fleet), registry: Arc::default(), sweeper: Arc::new(Once::new()) })
    }

    /// Returns a handle on a BMC, without any I/O. Equal targets share a session and a cache.
    pub fn open(&self, target: Target) -> Result<Bmc, Error> {
        let identity = Identity::try_from(target)?;
        if identity.origin.ip().is_some_and(|ip| !self.fleet.config.networks.allows(ip)) {
            return Err(outside_networks(&identity.origin));
        }
        self.start_sweeper();
        let Registry { devices, clients } = &mut *self.registry.lock();
        let client = clients.entry(identity).or_insert_with_key(|identity| {
            let device =
                devices.entry(identity.origin.clone()).or_insert_with_key(|origin| self.fleet.new_device(origin));
            device.identities.push(identity.clone());
            ClientEntry { bmc: self.fleet.new_client(identity, device), last_used: Instant::now() }
        });
        client.last_used = Instant::now();
        Ok(client.bmc.clone())
    }

    /// Polls soon all that is watched on a BMC, with whichever credentials. Returns whether anything is.
    pub fn refresh(&self, origin: &Origin) -> bool {
        let registry = self.registry.lock();
        let identities = registry.devices.get(origin).into_iter().flat_map(|device| &device.identities);
        identities.filter_map(|identity| registry.clients.get(identity)).filter(|client| client.bmc.refresh()).count()
            > 0
    }

    /// The number of BMCs that the transport keeps state for.
    pub fn bmc_count(&self) -> usize {
        self.registry.lock().devices.len()
    }

    /// The number of BMCs that have timed out and have not responded since.
    pub fn unresponsive_count(&self) -> usize {
        self.registry.lock().devices.values().filter(|entry| entry.device.is_silent()).count()
    }

    pub fn request_counts(&self) -> RequestCounts {
        self.fleet.request_counts.lock().clone()
    }

    /// Stops polling, refuses further requests and logs out of every BMC, giving up after
    /// [`Config::shutdown_timeout`].
    pub async fn shutdown(&self) {
        self.fleet.tasks.shut_down();
        let clients = self.registry.lock().clients.drain().map(|(_, entry)| entry.bmc).collect();
        self.fleet.tasks.spawn_logout(log_out_all(clients));
        if timeout(self.fleet.config.shutdown_timeout, self.fleet.tasks.wait_for_logouts()).await.is_err() {
            tracing::warn!("some BMCs were too slow to log out of; their sessions will expire");
        }
    }

    /// Starts the task that drops unused state. `new` does not start it, so that a transport can be built before the
    /// Tokio runtime is.
    fn start_sweeper(&self) {
        if Handle::try_current().is_ok() {
            self.sweeper.call_once(|| {
                let sweeping = sweep_forever(self.fleet.clone(), Arc::downgrade(&self.registry));
                self.fleet.tasks.spawn_until_shutdown(sweeping);
            });
        }
    }
}

impl Fleet {
    fn new_device(&self, origin: &Origin) -> DeviceEntry {
        let cache = Arc::new(DeviceCache::new(self.lru.clone()));
        let device =
            Device::new(origin.clone(), self.config.clone(), cache.clone(), self.tls.unverified(), self.tasks.clone());
        DeviceEntry { device: Arc::new(device), cache, sessions: Arc::default(), identities: Vec::new() }
    }

    /// Stacks the layers of one client on its device, from the bottom up.
    fn new_client(&self, identity: &Identity, shared: &DeviceEntry) -> Bmc {
        let cache = Arc::new(ClientCache::new(shared.cache.clone()));
        let http = HttpClient {
            device: shared.device.clone(),
            credentials: identity.credentials.clone(),
            tls_options: identity.tls,
            root_lacks_slash: false.into(),
            tls: self.tls.clone(),
            pool: Pool::new(self.config.max_requests_per_bmc, self.idle_slots.clone()),
            cache: cache.clone(),
            request_counts: self.request_counts.clone(),
        };
        let session = Session::new(http, shared.sessions.clone(), self.tasks.clone());
        let reader = Reader::new(session, cache, shared.device.clone());
        Bmc::new(reader, Poller::new(self.started, self.field_lists.clone(), self.tasks.clone()))
    }
}

impl Registry {
    /// Closes idle connections, and removes and returns the clients that nobody uses.
    fn sweep(&mut self, config: &Config) -> Vec<Bmc> {
        let now = Instant::now();
        let unused = self.clients.extract_if(|_, ClientEntry { bmc, last_used }| {
            bmc.session().close_idle_connections(config.idle_connection_timeout);
            if bmc.is_shared() {
                *last_used = now;
            }
            now - *last_used >= config.unused_timeout
        });
        let forget = |(identity, entry): (Identity, ClientEntry)| {
            if let Some(device) = self.devices.get_mut(&identity.origin) {
                device.identities.retain(|other| *other != identity);
            }
            entry.bmc
        };
        let unused = unused.map(forget).collect();
        // A device outlives its clients for as long as it remembers a failed login.
        self.devices.retain(|_, entry| !entry.sessions.is_empty() || !entry.device.logins.lock().is_clear(now));
        unused
    }
}

async fn sweep_forever(fleet: Arc<Fleet>, registry: Weak<Mutex<Registry>>) {
    let period = fleet.config.idle_connection_timeout.min(fleet.config.unused_timeout) / 2;
    loop {
        sleep(period).await;
        let Some(registry) = registry.upgrade() else { return };
        let unused = registry.lock().sweep(&fleet.config);
        fleet.tasks.spawn_logout(log_out_all(unused));
    }
}

async fn log_out_all(clients: Vec<Bmc>) {
    let log_out = |bmc: Bmc| async move { bmc.session().log_out().await };
    stream::iter(clients).for_each_concurrent(CONCURRENT_LOGOUTS, log_out).await;
}
