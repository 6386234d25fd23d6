//! The fleet: finds a BMC's state, and drops it when nobody uses it.

use std::collections::HashMap;
use std::sync::{Arc, Once, Weak};

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::{
    Bmc, Config, ConfigError, Error, Target,
    cache::Cache,
    client::Client,
    connection::outside_networks,
    device::Device,
    target::{Identity, Origin},
    tls::Tls,
};

/// Keeps a fleet-wide logout within the usual limit on open files.
const CONCURRENT_LOGOUTS: usize = 256;

/// Requests that went on the wire, by method and by the status of their answer, if one came.
pub type RequestCounts = HashMap<(http::Method, Option<u16>), u64>;

/// Access to every BMC. Clones share all state.
#[derive(Clone)]
pub struct Transport {
    fleet: Arc<Fleet>,
    registry: Arc<Mutex<Registry>>,
    sweeper: Arc<Once>,
}

/// What all BMCs share. None of it is held across a request, so no BMC can hold up another.
pub(crate) struct Fleet {
    pub config: Config,
    pub tls: Tls,
    pub cache: Mutex<Cache>,
    pub idle_slots: Arc<Semaphore>,
    /// Logouts running in the background, which a shutdown waits for.
    pub logouts: TaskTracker,
    pub started: Instant,
    pub requests: Mutex<RequestCounts>,
    shutdown: CancellationToken,
}

impl Fleet {
    pub fn is_shut_down(&self) -> bool {
        self.shutdown.is_cancelled()
    }

    pub fn spawn_until_shutdown(&self, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.shutdown.clone().run_until_cancelled_owned(task));
    }
}

#[derive(Default)]
struct Registry {
    devices: HashMap<Origin, Arc<Device>>,
    clients: HashMap<Identity, Registered>,
}

struct Registered {
    client: Arc<Client>,
    last_used: Instant,
}

impl Transport {
    pub fn new(config: Config) -> Result<Self, ConfigError> {
        config.validate()?;
        let fleet = Fleet {
            tls: Tls::new(config.ca_pem.as_deref())?,
            cache: Mutex::new(Cache::new(config.max_cache_bytes)),
            idle_slots: Arc::new(Semaphore::new(config.max_idle_connections)),
            logouts: TaskTracker::new(),
            started: Instant::now(),
            requests: Mutex::default(),
            shutdown: CancellationToken::new(),
            config,
        };
        Ok(Self { fleet: Arc::new(fleet), registry: Arc::default(), sweeper: Arc::new(Once::new()) })
    }

    /// Gives a handle on a BMC, without any I/O. Equal targets share a session and a cache.
    pub fn open(&self, target: Target) -> Result<Bmc, Error> {
        let identity = Identity::try_from(target)?;
        if identity.origin.literal().is_some_and(|ip| !self.fleet.config.networks.allows(ip)) {
            return Err(outside_networks(&identity.origin));
        }
        self.start_sweeper();
        let Registry { devices, clients } = &mut *self.registry.lock();
        let registered = clients.entry(identity).or_insert_with_key(|identity| {
            let device = devices
                .entry(identity.origin.clone())
                .or_insert_with_key(|origin| Arc::new(Device::new(self.fleet.clone(), origin.clone())));
            let client = Client::new(identity.clone(), device.clone());
            Registered { client, last_used: Instant::now() }
        });
        registered.last_used = Instant::now();
        Ok(Bmc { client: registered.client.clone() })
    }

    /// The number of BMCs that state is held for.
    pub fn bmc_count(&self) -> usize {
        self.registry.lock().devices.len()
    }

    /// The number of those that have timed out, and have not been heard from since.
    pub fn silent_count(&self) -> usize {
        self.registry.lock().devices.values().filter(|device| device.is_silent()).count()
    }

    pub fn request_counts(&self) -> RequestCounts {
        self.fleet.requests.lock().clone()
    }

    /// Stops polling, refuses further requests and logs out of every BMC, giving up after
    /// [`Config::shutdown_timeout`].
    pub async fn shutdown(&self) {
        self.fleet.shutdown.cancel();
        let clients = self.registry.lock().clients.drain().map(|(_, entry)| entry.client).collect();
        self.fleet.logouts.spawn(log_out_all(clients));
        self.fleet.logouts.close();
        if timeout(self.fleet.config.shutdown_timeout, self.fleet.logouts.wait()).await.is_err() {
            tracing::warn!("some BMCs were too slow to log out of; their sessions will expire");
        }
    }

    /// Deferred to here so that a transport can be built before the runtime is.
    fn start_sweeper(&self) {
        if Handle::try_current().is_ok() {
            self.sweeper.call_once(|| {
                let sweeping = sweep_forever(self.fleet.clone(), Arc::downgrade(&self.registry));
                self.fleet.spawn_until_shutdown(sweeping);
            });
        }
    }
}

impl Registry {
    /// Closes idle connections, and removes and returns the clients that nobody uses.
    fn sweep(&mut self, config: &Config) -> Vec<Arc<Client>> {
        let now = Instant::now();
        let unused = self.clients.extract_if(|_, Registered { client, last_used }| {
            client.pool.close_older_than(config.idle_connection_timeout);
            if Arc::strong_count(client) > 1 {
                *last_used = now;
            }
            now - *last_used >= config.unused_timeout
        });
        let unused = unused.map(|(_, entry)| entry.client).collect();
        // A device outlives its clients for as long as it remembers a failed login.
        self.devices.retain(|_, device| !device.clients().is_empty() || !device.logins.lock().is_clear(now));
        unused
    }
}

async fn sweep_forever(fleet: Arc<Fleet>, registry: Weak<Mutex<Registry>>) {
    let period = fleet.config.idle_connection_timeout.min(fleet.config.unused_timeout) / 2;
    loop {
        sleep(period).await;
        let Some(registry) = registry.upgrade() else { return };
        let unused = registry.lock().sweep(&fleet.config);
        fleet.logouts.spawn(log_out_all(unused));
    }
}

async fn log_out_all(clients: Vec<Arc<Client>>) {
    let log_out = |client: Arc<Client>| async move { client.log_out().await };
    stream::iter(clients).for_each_concurrent(CONCURRENT_LOGOUTS, log_out).await;
}
