//! One BMC as a state machine: requests and time go in, responses, registrations and events come out.

mod access;
mod account;
mod account_write;
mod attributes;
mod bios_settings;
mod boot_patch;
mod dell_jobs;
mod document_quirks;
mod etag;
mod event;
mod fault;
mod inventory;
mod log;
mod machine_controls;
mod malformed;
mod manager;
mod odata;
mod patch;
mod push;
mod query;
mod reset;
mod resource;
mod route;
mod settings_controls;
mod simple_update;
mod subscription;
mod task;
mod update;
mod virtual_media;
mod wire;

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use http::Method;

pub use event::QueuedEvent;
pub use log::{LoggedRequest, RequestTotals};
pub use push::PushedImage;
pub use update::SubmittedUpdate;
pub(crate) use wire::SentBytes;
pub use wire::{Delivery, MAX_REQUEST_BYTES};

use crate::accounts::{Accounts, CONFIGURED_ID, Layout};
use crate::{
    AnyQuirk, BmcConfig, MachineView, PowerState, Quirk, Registration, machine::Machine, probe::REGISTRATION_INTERVAL,
};
use access::Access;
use attributes::AttributeView;
use event::Events;
use fault::{Fault, Message};
use log::RequestLog;
use manager::ManagerState;
use resource::Readiness;
use route::Route;
use subscription::Subscriptions;
use update::Updates;
use virtual_media::VirtualMedia;
use wire::{Reply, Request};

/// One BMC and the machines behind it.
///
/// Every `now` is the time since the service started. A `now` earlier than one already seen
/// counts as that one. Methods without a `now` act at the latest time seen.
pub struct Service {
    config: BmcConfig,
    now: Duration,
    machines: Vec<Machine>,
    manager: ManagerState,
    subscriptions: Subscriptions,
    events: Events,
    updates: Updates,
    media: VirtualMedia,
    accounts: Accounts,
    access: Access,
    readiness: Readiness,
    /// When the BMC answers again after a restart (quirk Q02).
    down_until: Duration,
    /// A piece of a path, and the status that reads of such paths get. See [`Self::set_read_fault`].
    read_fault: Option<(String, u16)>,
    /// The health that resources have been given, by path. See [`Self::set_health`].
    health: BTreeMap<String, String>,
    log: RequestLog,
}

impl Service {
    pub fn new(config: BmcConfig) -> Service {
        let systems = config.tree.systems().iter();
        let mut service = Service {
            now: Duration::ZERO,
            machines: systems.map(|system| Machine::new(system.clone(), &config)).collect(),
            manager: ManagerState::new(&config.tree),
            subscriptions: Subscriptions::new(&config.tree),
            events: Events::default(),
            updates: Updates::default(),
            media: VirtualMedia::default(),
            accounts: Accounts::new(&config),
            access: Access::default(),
            readiness: Readiness::default(),
            down_until: Duration::ZERO,
            read_fault: None,
            health: BTreeMap::new(),
            log: RequestLog::new(config.request_log),
            config,
        };
        service.settle(Duration::ZERO);
        service
    }

    /// Answers a request, which takes effect at once. [`Delivery::of`] tells when and whether the
    /// response reaches the client.
    pub fn handle(&mut self, request: http::Request<Bytes>, now: Duration) -> http::Response<Bytes> {
        self.settle(now);
        let request = Request::new(request);
        let reply = self.answer(&request).unwrap_or_else(|fault| fault.into_reply(&self.config));
        self.follow_power();
        let response = reply.encode(&request, &self.config);
        self.log.record(self.config.index, self.now, request, response.status());
        response
    }

    /// Lets time pass and returns the registrations that fell due, at most one for each machine.
    /// Each counts as accepted unless [`Self::registration_failed`] says otherwise.
    pub fn advance(&mut self, now: Duration) -> Vec<Registration> {
        self.settle(now);
        let mut due = Vec::new();
        for (system, machine) in self.machines.iter_mut().enumerate() {
            if let Some(next) = machine.next_registration().filter(|next| **next <= self.now) {
                *next = self.now.saturating_add(REGISTRATION_INTERVAL);
                due.extend(machine.agent_runs.then(|| Registration::new(system, machine, &self.config)));
            }
        }
        due
    }

    /// Makes the probe, if it still runs, try again after [`BmcConfig::registration_retry`].
    pub fn registration_failed(&mut self, registration: &Registration) {
        let machine = self.machines.get_mut(registration.system);
        if let Some(next) = machine.and_then(Machine::next_registration) {
            *next = self.now.saturating_add(self.config.registration_retry).min(*next);
        }
    }

    /// The time of the next change that needs no request. The time is in the past while a registration waits for
    /// [`Self::advance`].
    pub fn next_change(&self) -> Option<Duration> {
        let restart = self.is_restarting().then_some(self.down_until);
        let update = self.updates.next_end(self.config.task_time).map(|(_, end)| end);
        self.machines.iter().filter_map(Machine::next_change).chain(restart).chain(update).min()
    }

    /// The machines, in the order of the tree's `Systems` collection.
    pub fn machines(&self) -> Vec<MachineView> {
        self.machines.iter().map(|machine| machine.view(&self.config)).collect()
    }

    /// Changes a machine's power state without a Redfish request. Turning the machine on boots it.
    ///
    /// # Panics
    /// If `system` is not a position in [`Self::machines`].
    pub fn set_power(&mut self, system: usize, power: PowerState) {
        self.machines[system].force(power, self.now, &self.config);
        self.follow_power();
    }

    /// Sets the UUID under which a machine registers, as the probe's `--server-uuid` does.
    ///
    /// # Panics
    /// If `system` is not a position in [`Self::machines`].
    pub fn set_host_uuid(&mut self, system: usize, uuid: &str) {
        self.machines[system].host_uuid = uuid.to_lowercase();
    }

    /// Makes every operating system ignore requests to shut down or restart gracefully.
    pub fn set_ignores_shutdown(&mut self, ignores: bool) {
        for machine in &mut self.machines {
            machine.ignores_shutdown = ignores;
        }
    }

    /// Changes the configured login's password without a Redfish request, and ends all sessions.
    pub fn set_password(&mut self, password: &str) {
        if let Some(account) = self.accounts.members.get_mut(&CONFIGURED_ID) {
            account.password = Some(password.to_owned());
        }
        self.drop_sessions();
    }

    pub fn set_latency(&mut self, latency: Duration) {
        self.config.latency = latency;
    }

    pub fn set_quirk(&mut self, quirk: Quirk, on: bool) {
        if !on {
            self.config.quirks.remove(&quirk);
            return;
        }
        self.config.quirks.insert(quirk);
        if quirk == Quirk::Q18 {
            self.readiness = Readiness::default();
        }
    }

    /// Forgets all sessions without warning.
    pub fn drop_sessions(&mut self) {
        self.access.drop_sessions();
    }

    pub fn open_sessions(&self) -> usize {
        self.access.sessions().len()
    }

    /// The latest [`BmcConfig::request_log`] reads and as many writes, oldest first. The two are
    /// bounded separately so that polling cannot push a write out.
    pub fn requests(&self) -> Vec<LoggedRequest> {
        self.log.entries()
    }

    /// Counts of all requests, including those that the log has forgotten.
    pub fn request_totals(&self) -> RequestTotals {
        self.log.totals()
    }

    pub(crate) fn has(&self, quirk: impl Into<AnyQuirk>) -> bool {
        self.config.has(quirk)
    }

    /// Advances the updates, machines and sessions to `now`.
    pub(crate) fn settle(&mut self, now: Duration) {
        let now = self.now.max(now);
        self.end_updates(now);
        self.settle_machines(now);
        // A boot may have started a scheduled update, which has ended by now.
        self.end_updates(now);
        self.access.expire(now, self.config.session_timeout);
    }

    fn settle_machines(&mut self, now: Duration) {
        self.now = now;
        for machine in &mut self.machines {
            machine.settle(self.now, &self.config);
        }
        self.follow_power();
    }

    fn follow_power(&mut self) {
        self.updates.follow_machines(&self.machines);
        self.raise_power_events();
    }

    fn is_restarting(&self) -> bool {
        self.now < self.down_until
    }

    fn answer(&mut self, request: &Request) -> Result<Reply, Fault> {
        if self.is_restarting() {
            return Err(Fault::restarting());
        }
        let push = self.push_form(request.path()).filter(|_| request.method() == Method::POST);
        request.check(&self.config, push.is_some())?;
        if let Some(redirect) = request.redirect(&self.config) {
            return Ok(redirect);
        }

        // A POST to a collection's `Members` is one to the collection.
        let collection = request.path().strip_suffix("/Members").filter(|_| request.method() == Method::POST);
        let route = self.route(collection.unwrap_or(request.path()));
        let caller = match (request.method(), route) {
            (&Method::POST, Route::Sessions) => return self.log_in(request),
            (&Method::POST, Route::DisabledSessions) => return Err(Fault::method_not_allowed(route)),
            // The root needs no login unless there is a query, since `$expand` would show protected resources.
            (_, Route::Versions | Route::Root | Route::Metadata | Route::ServiceDocument)
                if request.query().is_empty() =>
            {
                None
            }
            _ => Some(self.authorize(request, route)?),
        };

        if let Some((part, status)) = &self.read_fault
            && request.is_read()
            && request.path().contains(part.as_str())
        {
            return Err(Message::base("GeneralError", "The resource cannot be read.").status(*status));
        }

        match (request.method(), route) {
            _ if let Some(form) = push => self.push(form, request),
            (_, Route::Missing) => Err(Fault::not_found(request.path())),
            (&Method::POST, Route::DellJobs) => self.create_dell_job(request),
            (&Method::POST, Route::SystemReset(system)) => self.reset_system(system, request),
            (&Method::POST, Route::ManagerReset(manager)) => self.reset_manager(manager, request),
            (&Method::PATCH, Route::System(system)) => self.patch_system(system, request),
            (&Method::PATCH, Route::Settings(system)) => self.patch_settings(system, request),
            (&Method::PATCH, Route::Bios(system, AttributeView::Pending)) => self.patch_bios(system, request),
            (&Method::PATCH, Route::ManagerAttributes(group, _)) => self.patch_manager_attributes(group, request),
            (&Method::PATCH, Route::NetworkProtocol) => self.patch_protocol(request),
            (&Method::POST, Route::Subscriptions) => self.subscribe(request),
            (&Method::DELETE, Route::Subscription(id)) => Ok(self.unsubscribe(id)),
            (&Method::POST, Route::SimpleUpdate) => self.simple_update(request),
            (_, Route::Metadata) if request.is_read() => Ok(odata::metadata()),
            (_, Route::ServiceDocument) if request.is_read() => Ok(self.service_document()),
            (_, Route::TaskMonitor) if request.is_read() => self.monitor(request.path()),
            (&Method::POST, Route::Accounts(Layout::Collection)) => self.create_account(request),
            (&Method::PATCH, Route::Account(_, id)) => self.patch_account(id, request),
            (&Method::DELETE, Route::Account(Layout::Collection, id)) => Ok(self.delete_account(id)),
            (&Method::POST, Route::ChangePassword(id)) => {
                self.change_password(id, caller.expect("only the root is open without a login"), request)
            }
            (&Method::DELETE, Route::Session(id)) => Ok(self.log_out(id)),
            (_, Route::Media(media)) if !request.is_read() => self.change_media(media, request),
            _ if request.is_read() && !route.is_action() => self.read(request),
            _ => Err(Fault::method_not_allowed(route)),
        }
    }
}
