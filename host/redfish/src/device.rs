//! What protects one BMC, shared by all who call it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    Credentials, Error, UnreachableReason,
    client::Client,
    connection::{Connection, Fault},
    exchange::{Auth, Request},
    lockout::{LoginBudget, Refusal},
    service,
    target::Origin,
    transport::Fleet,
};

const MAX_PROBE_DELAY: Duration = Duration::from_secs(30);

/// Counts the events that outdate a BMC's cached replies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Epoch(u64);

pub(crate) struct Device {
    pub fleet: Arc<Fleet>,
    pub origin: Origin,
    pub logins: Mutex<LoginBudget>,
    clients: Mutex<Vec<Weak<Client>>>,
    request_slots: Semaphore,
    password_turn: Semaphore,
    /// Set from a timeout until a probe gets through.
    silent: AtomicBool,
    epoch: AtomicU64,
}

impl Device {
    pub fn new(fleet: Arc<Fleet>, origin: Origin) -> Self {
        Self {
            origin,
            logins: Mutex::new(LoginBudget::new(fleet.config.login_pause)),
            clients: Mutex::default(),
            request_slots: Semaphore::new(fleet.config.max_requests_per_bmc),
            password_turn: Semaphore::new(1),
            silent: AtomicBool::new(false),
            epoch: AtomicU64::new(0),
            fleet,
        }
    }

    pub fn enrol(&self, client: &Arc<Client>) {
        let mut clients = self.clients.lock();
        clients.retain(|client| client.strong_count() > 0);
        clients.push(Arc::downgrade(client));
    }

    pub fn clients(&self) -> Vec<Arc<Client>> {
        self.clients.lock().iter().filter_map(Weak::upgrade).collect()
    }

    pub fn epoch(&self) -> Epoch {
        Epoch(self.epoch.load(SeqCst))
    }

    /// Outdates every cached reply, and every read still in flight.
    pub fn outdate(&self) {
        self.epoch.fetch_add(1, SeqCst);
        self.free_outdated();
    }

    /// Or the cache would stay full of replies that nobody may use.
    pub fn free_outdated(&self) {
        for client in self.clients() {
            self.fleet.cache.lock().keep_only(client.id, self.epoch());
        }
    }

    /// Outdates everything, and returns the new epoch if `epoch` was current until now.
    pub fn outdate_from(&self, epoch: Epoch) -> Option<Epoch> {
        let previous = self.epoch.fetch_add(1, SeqCst);
        (previous == epoch.0).then_some(Epoch(previous + 1))
    }

    /// Waits for something that other requests to this BMC hold.
    pub async fn queue<T>(&self, turn: impl Future<Output = T>) -> Result<T, Error> {
        self.check_answering()?;
        let turn = timeout(self.fleet.config.queue_timeout, turn)
            .await
            .map_err(|_| UnreachableReason::Busy.error(format!("too many requests are waiting for {}", self.origin)))?;
        self.check_answering().map(|()| turn)
    }

    pub async fn request_slot(&self) -> Result<SemaphorePermit<'_>, Error> {
        Ok(self.queue(self.request_slots.acquire()).await?.expect("never closed"))
    }

    /// Requests that carry a password go one at a time, so a wrong one fails only once.
    pub async fn password_turn(&self, credentials: &Credentials) -> Result<SemaphorePermit<'_>, Error> {
        let turn = self.queue(self.password_turn.acquire()).await?.expect("never closed");
        self.check_login_budget(credentials).map(|()| turn)
    }

    pub fn check_login_budget(&self, credentials: &Credentials) -> Result<(), Error> {
        let admission = self.logins.lock().admit(credentials, Instant::now());
        admission.map_err(|refusal| self.explain(credentials, refusal))
    }

    pub fn explain(&self, credentials: &Credentials, refusal: Refusal) -> Error {
        let (origin, user) = (&self.origin, &credentials.username);
        let (wait, message) = match refusal {
            Refusal::Rejected(wait) => (wait, format!("{origin} rejected the password of {user:?}")),
            Refusal::BudgetSpent(wait) => {
                (wait, format!("logins to {origin} as {user:?} are paused so that the account is not locked"))
            }
        };
        UnreachableReason::Unauthorized.error_for(wait, message)
    }

    fn check_answering(&self) -> Result<(), Error> {
        if self.silent.load(SeqCst) { Err(Fault::TimedOut.error(&self.origin)) } else { Ok(()) }
    }

    pub fn is_silent(&self) -> bool {
        self.silent.load(SeqCst)
    }

    /// Turns callers away until a probe gets through.
    pub fn note_timeout(self: &Arc<Self>) {
        if !self.silent.swap(true, SeqCst) {
            tracing::info!(bmc = %self.origin, "BMC timed out; probing it in the background");
            self.outdate();
            let probing = probe_until_heard(Arc::downgrade(self), self.fleet.config.probe_delay);
            self.fleet.spawn_until_shutdown(probing);
        }
    }

    /// Any outcome but a timeout will do: callers can be told of other failures without waiting.
    /// The probe carries no secret and believes nothing, so it needs no trust.
    async fn is_heard(&self) -> bool {
        let (config, tls) = (&self.fleet.config, self.fleet.tls.unverified());
        let Ok(request) = Request::get(service::root()).to_http(&self.origin, &Auth::Anonymous) else {
            return true;
        };
        match Connection::open(&self.origin, tls, config).await {
            Ok(mut connection) => {
                let sent = connection.send(request, config.read_timeout, config.max_reply_bytes);
                let fault = sent.await.map_or_else(Some, |answer| answer.body_fault);
                !matches!(fault, Some(Fault::TimedOut))
            }
            Err(error) => error.cause() != Some(UnreachableReason::Timeout),
        }
    }
}

/// Holds the device only during a probe, so one that nobody uses can still be dropped.
async fn probe_until_heard(device: Weak<Device>, mut delay: Duration) {
    loop {
        sleep(delay).await;
        let Some(device) = device.upgrade() else { return };
        if device.is_heard().await {
            tracing::info!(bmc = %device.origin, "BMC no longer times out");
            device.silent.store(false, SeqCst);
            return;
        }
        delay = (delay * 2).min(MAX_PROBE_DELAY);
    }
}
