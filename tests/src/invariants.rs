//! Checks after each step that nothing forbidden happens to a tenant's machine. It uses no I/O and no clock.
//!
//! - No power, boot or firmware request reaches a claimed machine without its claim's wish, an
//!   approval or an `Enforced` maintenance.
//! - No machine has two owners.
//! - A Ready claim runs its own image.
//! - Writes stay within a budget.
//!
//! The checks rely on the simulator, which knows which machine a request reaches and what it has booted, and on the
//! history of what people wrote. A tenancy therefore outlives the objects that began it.

mod approvals;
mod budget;
mod ledger;
mod request;
mod tenancy;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, time::Duration};

use davit_contract::ObjectRef;
use davit_sim::Service;
use serde_json::Value;

use crate::objects::*;
use approvals::Approvals;
use budget::Budget;
use ledger::{Change, Ledger, claim_of, is_deleting, maintenance_of, operation};
use request::Request;
use tenancy::{Tenancy, Wishes};

/// How long a claim may go on saying Ready when its machine has begun to run something else.
const READY_LAG: Duration = Duration::from_secs(30);

/// The simulated BMCs, each under a number that it keeps when its address changes.
pub trait Fleet {
    fn bmc_at(&self, host: &str, port: u16) -> Option<usize>;
    /// `None` if the BMC is gone.
    fn with_service<T>(&self, bmc: usize, look: impl FnOnce(&Service) -> T) -> Option<T>;
}

/// One system of one BMC of the [`Fleet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Machine {
    pub bmc: usize,
    pub system: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    Person,
    /// A plugin or the garbage collector.
    Controller,
}

/// The allowances that the checks make for the operator under test.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How long a withdrawn wish still justifies a request, unless [`Invariants::settled`] is called first.
    pub lateness: Duration,
    /// The operator's `--holder-grace-period`.
    pub holder_grace_period: Option<Duration>,
    /// The operator's `--power-budget`.
    pub power_budget: usize,
}

pub struct Invariants {
    limits: Limits,
    ledger: Ledger,
    tenancies: BTreeMap<Machine, Tenancy>,
    approvals: Approvals,
    /// The maintenances that have taken a machine and have not ended.
    holds: BTreeMap<ObjectRef, Machine>,
    budget: Budget,
    pub violations: Vec<String>,
}

impl Invariants {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            ledger: Ledger::default(),
            tenancies: BTreeMap::new(),
            approvals: Approvals::default(),
            holds: BTreeMap::new(),
            budget: Budget::new(limits.power_budget),
            violations: Vec::new(),
        }
    }

    /// Checks and records a write. Call it for every write, in order, with a null `object` for one that is gone.
    pub fn written(&mut self, fleet: &impl Fleet, now: Duration, author: Author, target: &ObjectRef, object: &Value) {
        if author == Author::Controller {
            self.violations.extend(self.budget.spend_on_object(target, now));
        }
        if target.kind.api_version != SERVER.api_version {
            return;
        }
        let old = self.ledger.replace(target, object);
        let change = Change { author, target, old: &old, new: object, now };
        if author == Author::Person && change.is_more_than_status() {
            self.budget.refill();
        }
        self.approvals.follow(&change, &self.ledger, &self.holds);
        match target.kind.kind.as_ref() {
            "Server" => self.server_written(fleet, &change),
            "ServerClaim" => self.claim_written(fleet, &change),
            "ServerMaintenance" => self.maintenance_written(&change),
            "BMC" | "Endpoint" if change.differs_at("/spec") => self.address_written(fleet, &change),
            _ => {}
        }
        for (machine, tenancy) in &mut self.tenancies {
            tenancy.wish(Wishes::of(tenancy, *machine, &self.ledger), now);
        }
    }

    /// Checks a Redfish write. Call it for every such write, before the BMC acts on it.
    pub fn requested(&mut self, fleet: &impl Fleet, now: Duration, bmc: usize, path: &str, body: &Value) {
        let Some((request, systems)) = fleet.with_service(bmc, |it| Request::classify(it, path, body)).flatten() else {
            return;
        };
        for server in self.ledger.homeless(fleet) {
            self.rehome(fleet, &server, now);
        }
        for machine in systems.into_iter().map(|system| Machine { bmc, system }) {
            let overspent = self.budget.spend_on_machine(machine, request, now);
            self.violations.extend(overspent.map(|what| format!("{} {what}", self.ledger.describe(machine))));
            let Some(tenancy) = self.tenancies.get_mut(&machine).filter(|it| it.is_active(now, &self.limits)) else {
                continue;
            };
            tenancy.wish(Wishes::of(tenancy, machine, &self.ledger), now);
            if !tenancy.permits(request, fleet, now.saturating_sub(self.limits.lateness)) {
                let (machine, claim) = (self.ledger.describe(machine), &tenancy.claim);
                self.violations.push(format!("nobody asked for {body} at {path} of {machine}, which {claim} holds"));
            }
        }
    }

    /// Checks that each Ready claim runs its own image. Call it often.
    pub fn check(&mut self, fleet: &impl Fleet, now: Duration) {
        self.approvals.forget_ended_before(now.saturating_sub(self.limits.lateness));
        for tenancy in self.tenancies.values_mut() {
            let lie = tenancy.false_readiness(fleet, &self.ledger);
            tenancy.falsely_ready_since = lie.as_ref().map(|_| tenancy.falsely_ready_since.unwrap_or(now));
            if tenancy.falsely_ready_since.is_some_and(|since| now >= since + READY_LAG) {
                tenancy.falsely_ready_since = None;
                self.violations.extend(lie);
            }
        }
    }

    /// Records that the operator has seen every change, so that ended wishes and approvals justify nothing more.
    pub fn settled(&mut self) {
        self.approvals.forget_ended_before(Duration::MAX);
        self.tenancies.values_mut().for_each(Tenancy::forget_ended_wishes);
    }

    /// The machine that a Server stands for, or last stood for.
    pub fn machine_of(&self, _: &impl Fleet, server: &str) -> Option<Machine> {
        self.ledger.home(server)
    }

    /// Returns the image that a boot controller would serve: that of the machine's Ready boot configuration.
    pub fn served_image(&self, _: &impl Fleet, machine: Machine) -> Option<String> {
        self.ledger.served_image(machine)
    }

    fn server_written(&mut self, fleet: &impl Fleet, change: &Change) {
        let (name, now) = (change.target.name.as_str(), change.now);
        if change.new.is_null() {
            return;
        }
        let is_by_hand = change.author == Author::Person;
        let (old_claim, new_claim) = (claim_of(change.old), claim_of(change.new));
        if ["/spec/bmcRef", "/spec/bmc", "/spec/systemURI", "/spec/systemUUID"].iter().any(|at| change.differs_at(at)) {
            self.rehome(fleet, name, now);
        }
        let Some(machine) = self.ledger.home(name) else { return };
        if let Some(tenancy) = self.tenancies.get_mut(&machine) {
            let claim = self.ledger.get(&tenancy.claim);
            let lets_go = old_claim.as_ref() == Some(&tenancy.claim) && new_claim != old_claim;
            // A binding that the claim never took up may be undone by anybody.
            let was_never_bound = !claim.is_null() && claim["spec"]["serverRef"]["name"].is_null();
            let is_bound_elsewhere = self.ledger.home_of(claim).is_some_and(|home| home != machine);
            tenancy.is_released |= lets_go && (is_by_hand || was_never_bound || is_bound_elsewhere);
            let is_doubted = |server: &Value| !server["metadata"]["annotations"][OWNER_UNKNOWN].is_null();
            let is_declared_free = is_by_hand && is_doubted(change.old) && !is_doubted(change.new);
            let is_given_up = is_declared_free || matches!(operation(change.new), Some("release" | "discover"));
            tenancy.is_released |= claim.is_null() && is_given_up;
            if is_by_hand && !change.old.is_null() && change.differs_at("/spec/power") {
                tenancy.power_by_hand = change.new["spec"]["power"].clone();
            }
        }
        if new_claim != old_claim {
            self.bind(fleet, name, change.author, now);
        }
        if let Some(maintenance) =
            maintenance_of(change.new).filter(|new| maintenance_of(change.old).as_ref() != Some(new))
        {
            if !is_by_hand {
                self.check_consent(name, machine, &maintenance, now);
            }
            self.holds.insert(maintenance, machine);
        }
    }

    fn check_consent(&mut self, server: &str, machine: Machine, maintenance: &ObjectRef, now: Duration) {
        // A Server causes no Redfish write before its machine is fingerprinted, or once it is marked as a duplicate.
        let is_acting = |server: &Value| {
            let annotations = &server["metadata"]["annotations"];
            annotations["davit.dev/fingerprint"].is_string() && annotations["davit.dev/duplicate-of"].is_null()
        };
        let mut others = self.ledger.servers_of(machine).filter(|it| is_acting(it)).filter_map(maintenance_of);
        let is_taker_acting = is_acting(self.ledger.get(&SERVER.named(server)));
        if let Some(other) = others.find(|other| is_taker_acting && other != maintenance) {
            self.violations.push(format!("{maintenance} took Server {server}, whose machine {other} holds"));
        }
        let Some(Tenancy { claim, .. }) = self.tenancies.get(&machine).filter(|it| it.is_active(now, &self.limits))
        else {
            return;
        };
        let has_consent = self.ledger.get(maintenance)["spec"]["policy"] == "Enforced"
            || self.holds.get(maintenance) == Some(&machine)
            || self.approvals.covers(claim, maintenance);
        if !has_consent {
            self.violations.push(format!("{maintenance} took Server {server} without the approval of {claim}"));
        }
    }

    /// Begins the tenancy of the claim that a Server names. A binding that a person wrote counts as inherited.
    fn bind(&mut self, fleet: &impl Fleet, server: &str, author: Author, now: Duration) {
        let object = self.ledger.get(&SERVER.named(server));
        let Some((key, machine)) = claim_of(object).zip(self.ledger.home(server)) else { return };
        let claim = self.ledger.get(&key);
        if is_deleting(claim) || !object["metadata"]["annotations"]["davit.dev/released"].is_null() {
            return;
        }
        match self.tenancies.get_mut(&machine) {
            Some(tenancy) if tenancy.claim == key => tenancy.is_released = false,
            Some(tenancy) if tenancy.is_active(now, &self.limits) => {
                let twice = format!("Server {server} was given to {key}, and {} holds its machine", tenancy.claim);
                self.violations.extend((author == Author::Controller).then_some(twice));
            }
            _ => {
                let is_inherited = author == Author::Person || self.ledger.came_bound(&key);
                self.tenancies.insert(machine, Tenancy::begin(fleet, machine, key, claim, is_inherited, now));
            }
        }
    }

    /// Looks up a Server's machine again. If a person has pointed the Server at another, the tenancy moves with it.
    fn rehome(&mut self, fleet: &impl Fleet, server: &str, now: Duration) {
        let former = self.ledger.home(server);
        if !self.ledger.rehome(fleet, server) {
            return;
        }
        let claim = claim_of(self.ledger.get(&SERVER.named(server)));
        self.tenancies.retain(|machine, tenancy| Some(*machine) != former || Some(&tenancy.claim) != claim.as_ref());
        if self.ledger.home(server).is_some_and(|home| !self.tenancies.contains_key(&home)) {
            self.bind(fleet, server, Author::Person, now);
        }
    }

    fn claim_written(&mut self, fleet: &impl Fleet, change: &Change) {
        if is_deleting(change.new) {
            return self.tenancies.retain(|_, tenancy| tenancy.claim != *change.target);
        }
        if change.author == Author::Person && change.old.is_null() {
            self.ledger.note_arrival(change.target);
            for server in self.ledger.servers_naming(change.target) {
                self.bind(fleet, &server, Author::Person, change.now);
            }
        }
        for (machine, tenancy) in self.tenancies.iter_mut().filter(|(_, tenancy)| tenancy.claim == *change.target) {
            tenancy.follow(change, fleet);
            let mut servers = self.ledger.servers_of(*machine);
            tenancy.is_released |= change.new.is_null() && servers.any(|it| operation(it) == Some("release"));
            let is_ready = |claim| condition(claim, "Ready")["status"] == "True";
            if change.author == Author::Controller && !is_ready(change.old) {
                self.violations.extend(tenancy.false_readiness(fleet, &self.ledger));
            }
        }
    }

    fn maintenance_written(&mut self, change: &Change) {
        if change.has_ended() {
            self.holds.remove(change.target);
        }
        if let Some(machine) = self.holds.get(change.target).filter(|_| change.differs_at("/spec")) {
            self.budget.note_new_wish(*machine);
        }
    }

    fn address_written(&mut self, fleet: &impl Fleet, change: &Change) {
        for server in self.ledger.server_names() {
            self.rehome(fleet, &server, change.now);
        }
        // A tenancy ends once its claim, its Server and its BMC's annotations are all lost, because the operator then
        // has no record of it.
        let is_blank = change.old.is_null() && change.new["metadata"]["annotations"]["davit.dev/systems"].is_null();
        let Some(bmc) = self.ledger.bmc_behind(fleet, change.new).filter(|_| is_blank) else { return };
        self.tenancies.retain(|machine, Tenancy { claim, .. }| {
            machine.bmc != bmc || !self.ledger.get(claim).is_null() || !self.ledger.servers_naming(claim).is_empty()
        });
    }
}
