//! Checks the objects' history for forbidden states, and records what they said of each machine. It does no I/O.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use davit_sim::{BootSource, PowerState};
use serde_json::{Value, json};

use super::{
    Machine, machine_of, server_name,
    verdict::{Entry, Standing, Wish},
};
use crate::{firmware::NEW, objects::*, policies::most_in_a_rack};

const RACK_LIMIT: usize = 2;

/// A machine is its tenant's until the claim is deleted in the ordinary way, whatever becomes of the objects.
#[derive(Clone)]
struct Tenancy {
    claim: String,
    wants_power: bool,
    /// Whether the claim has been Ready since it last asked for power off or a maintenance last had the machine.
    has_been_ready: bool,
}

#[derive(Default)]
pub struct Ledger {
    /// The latest version of each object, by the plural of its kind and then by name.
    objects: BTreeMap<String, BTreeMap<String, Value>>,
    /// The current tenancy of each claimed machine.
    tenancies: BTreeMap<usize, Tenancy>,
    /// The successive standings of each machine, oldest first.
    entries: BTreeMap<usize, Vec<Entry>>,
    /// The maintenances that existed when their machine's tenant gave an approval.
    approved: BTreeSet<String>,
    /// The names of objects that went without their finalizer running: by an accident, or by a deletion that the API
    /// server began before the finalizer was added.
    pub vanished: BTreeSet<String>,
    pub violations: Vec<String>,
    pub events: usize,
    pub revision: u64,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn is_live(object: &&Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_null()
}

impl Ledger {
    pub fn all(&self, plural: &str) -> impl Iterator<Item = &Value> + Clone {
        self.objects.get(plural).into_iter().flat_map(BTreeMap::values)
    }

    pub fn flows(&self) -> impl Iterator<Item = &Value> {
        self.all("biosversions").chain(self.all("bmcversions"))
    }

    pub fn count(&self, wanted: impl Fn(&Value) -> bool) -> usize {
        self.objects.values().flat_map(BTreeMap::values).filter(|object| wanted(object)).count()
    }

    pub fn get(&self, plural: &str, name: &Value) -> Option<&Value> {
        self.objects.get(plural)?.get(text(name))
    }

    pub fn has_tenant(&self, machine: usize) -> bool {
        self.tenancies.contains_key(&machine)
    }

    pub fn is_being_flashed(&self, machine: usize) -> bool {
        let is_held = |server: &Value| server["spec"]["serverMaintenanceRef"].is_object();
        let is_unfinished =
            |flow: &Value| flow["status"]["state"] != "Completed" || self.servers_of(machine).any(is_held);
        self.flows().any(|flow| machine_of(&flow["metadata"]["name"]) == Some(machine) && is_unfinished(flow))
    }

    pub fn entries_of(&self, machine: usize) -> &[Entry] {
        self.entries.get(&machine).map_or(&[], Vec::as_slice)
    }

    /// Returns a machine's Servers. There is more than one while its BMC is listed twice.
    fn servers_of(&self, machine: usize) -> impl Iterator<Item = &Value> {
        self.all("servers").filter(move |server| machine_of(&server["metadata"]["name"]) == Some(machine))
    }

    /// Checks and records one write from etcd. `key` is `plural/name` or `plural/namespace/name`.
    pub fn apply(&mut self, now: Instant, key: &str, object: Option<Value>) {
        let (plural, name) = (key.split('/').next().unwrap(), key.rsplit('/').next().unwrap());
        let of_kind = self.objects.entry(plural.into()).or_default();
        let old = match object.clone() {
            Some(object) => of_kind.insert(name.into(), object.with(json!({"metadata": {"managedFields": null}}))),
            None => of_kind.remove(name),
        };
        let (old, new) = (old.unwrap_or_default(), object.unwrap_or_default());
        self.events += 1;
        self.vanished.extend((new.is_null() && is_live(&&old)).then(|| name.into()));
        let latest = if new.is_null() { &old } else { &new };
        let named = machine_of(&latest["spec"]["serverRef"]["name"]);
        let concerned = match plural {
            "servers" => {
                self.check_server(name, &old, &new);
                Vec::from_iter(machine_of(&name.into()))
            }
            "serverclaims" => {
                self.note_approval(&old, &new);
                let held = self.tenancies.iter().filter(|(_, tenancy)| tenancy.claim == name);
                held.map(|(machine, _)| *machine).chain(named).collect()
            }
            "servermaintenances" => Vec::from_iter(named),
            _ => Vec::new(),
        };
        for machine in concerned {
            self.check_owners(machine);
            let standing = self.follow(machine);
            let entries = self.entries.entry(machine).or_default();
            if entries.last().is_none_or(|last| last.standing != standing) {
                entries.push(Entry { heard: now, revision: self.revision, standing });
            }
        }
    }

    fn note_approval(&mut self, old: &Value, new: &Value) {
        let [before, after] = [old, new].map(|claim| &claim["metadata"]["annotations"][APPROVAL]);
        if after.is_string() && before != after {
            let is_for_it = |it: &&Value| it["spec"]["serverRef"]["name"] == new["spec"]["serverRef"]["name"];
            let names = self.all("servermaintenances").filter(is_for_it).map(|it| text(&it["metadata"]["name"]).into());
            self.approved.extend(Vec::from_iter(names));
        }
    }

    fn check_server(&mut self, name: &str, old: &Value, new: &Value) {
        // Skip a Server that an accident marked as ignored and erased, and a new one, which may be restored already
        // bound.
        if old.is_null() || (new.is_null() && old["metadata"]["annotations"][OPERATION] == "ignore") {
            return;
        }
        let [before, after] = [old, new].map(|server| &server["spec"]["serverClaimRef"]["name"]);
        let is_bound_here = |claim: &&Value| is_live(claim) && claim["spec"]["serverRef"]["name"] == name;
        if before != after && self.get("serverclaims", before).filter(is_bound_here).is_some() {
            let how = if new.is_null() { "was deleted under" } else { "was taken from" };
            self.violations.push(format!("{name} {how} the claim {before}"));
        }
        let is_held_too = |server: &&Value| after.is_string() && server["spec"]["serverClaimRef"]["name"] == *after;
        if self.all("servers").filter(is_held_too).count() > 1 && before != after {
            self.violations.push(format!("the claim {after} holds two Servers"));
        }

        let [before, after] = [old, new].map(|server| &server["spec"]["serverMaintenanceRef"]["name"]);
        let is_near = |server: &&Value| server["metadata"]["labels"]["rack"] == new["metadata"]["labels"]["rack"];
        if before.is_null() && after.is_string() && most_in_a_rack(self.all("servers").filter(is_near)) > RACK_LIMIT {
            self.violations.push(format!("{name} entered maintenance beyond its rack's limit"));
        }
        let has_tenant = machine_of(&name.into()).is_some_and(|machine| self.has_tenant(machine));
        let must_ask = self.get("servermaintenances", after).is_some_and(|it| it["spec"]["policy"] != "Enforced");
        let holds_already =
            self.get("servermaintenances", after).is_some_and(|it| it["status"]["state"] == "InMaintenance");
        if before != after && has_tenant && must_ask && !holds_already && !self.approved.contains(text(after)) {
            self.violations.push(format!("the maintenance {after} took {name} without its tenant's approval"));
        }
    }

    fn check_owners(&mut self, machine: usize) {
        let is_bound_to_it = |claim: &&Value| {
            claim["status"]["phase"] == "Bound" && machine_of(&claim["spec"]["serverRef"]["name"]) == Some(machine)
        };
        let is_held =
            |it: &&Value| ["serverClaimRef", "serverMaintenanceRef"].iter().any(|by| it["spec"][by].is_object());
        let claims = self.all("serverclaims").filter(is_live).filter(is_bound_to_it).count();
        let violation = format!("m{machine} has two owners");
        if (claims > 1 || self.servers_of(machine).filter(is_held).count() > 1) && !self.violations.contains(&violation)
        {
            self.violations.push(violation);
        }
    }

    fn holder(&self, machine: usize, plural: &str, reference: &str) -> Option<&Value> {
        self.servers_of(machine).find_map(|server| self.get(plural, &server["spec"][reference]["name"]))
    }

    fn next_tenancy(&self, machine: usize) -> Option<Tenancy> {
        let earlier = self.tenancies.get(&machine);
        let claim = match earlier.map(|tenancy| self.get("serverclaims", &tenancy.claim.as_str().into())) {
            Some(None) => return earlier.cloned(),
            Some(claim) => claim,
            None => self.holder(machine, "serverclaims", "serverClaimRef"),
        };
        let is_its_machine = |claim: &&Value| machine_of(&claim["spec"]["serverRef"]["name"]) == Some(machine);
        let claim = claim.filter(is_live).filter(is_its_machine)?;
        let wants_power = claim["spec"]["power"] == "On";
        let is_borrowed = self.holder(machine, "servermaintenances", "serverMaintenanceRef").is_some();
        let was_ready = says_ready(claim) || earlier.is_some_and(|tenancy| tenancy.has_been_ready);
        let has_been_ready = was_ready && wants_power && !is_borrowed;
        Some(Tenancy { claim: text(&claim["metadata"]["name"]).into(), wants_power, has_been_ready })
    }

    /// Updates a machine's tenancy and returns its standing. The standing comes from what users and flows wrote, and
    /// not from the Server's own `power`, which plugins set.
    fn follow(&mut self, machine: usize) -> Standing {
        let tenancy = self.next_tenancy(machine);
        self.tenancies.remove(&machine);
        self.tenancies.extend(tenancy.clone().map(|tenancy| (machine, tenancy)));
        // A terminating maintenance still counts until it has released the Server.
        let maintenance = self.holder(machine, "servermaintenances", "serverMaintenanceRef");
        let asked = maintenance.and_then(|it| it["spec"]["serverPower"].as_str()).map(|power| power == "On");
        let is_in_discovery = |server: &Value| ["Initial", "Discovery"].contains(&text(&server["status"]["state"]));
        let (on, off) = match asked.or(tenancy.as_ref().map(|tenancy| tenancy.wants_power)) {
            Some(wants_power) => (wants_power, !wants_power),
            None => (self.servers_of(machine).any(is_in_discovery), true),
        };
        let running = tenancy.as_ref().filter(|tenancy| tenancy.wants_power && maintenance.is_none());
        let claim = running.and_then(|tenancy| self.get("serverclaims", &tenancy.claim.as_str().into()));
        Standing {
            wish: Wish { on, off, firmware: maintenance.is_some() },
            awaits_image: running.is_some_and(|tenancy| !tenancy.has_been_ready),
            is_ready: claim.is_some_and(says_ready),
            claim: tenancy.map(|tenancy| tenancy.claim),
        }
    }
}

/// Whether the Server belongs to the second BMC object of a BMC that was listed twice.
pub fn is_twin(server: &Value) -> bool {
    text(&server["metadata"]["name"]).contains("-twin-")
}

fn says_ready(claim: &Value) -> bool {
    let ready = condition(claim, "Ready");
    ready["status"] == "True" && ready["observedGeneration"] == claim["metadata"]["generation"]
}

/// Describes something that has not settled yet, or returns `None` if the whole fleet has.
pub fn unrest(ledger: &Ledger, machines: &[Machine]) -> Option<String> {
    let describe = |object: &Value| format!("{}: {}", target_of(object), why(object));
    let is_unbound = |claim: &&Value| !is_live(claim) || !why(claim).starts_with("Bound: ");
    let unsettled = ledger.flows().find(|flow| !why(flow).starts_with("Completed: "));
    if let Some(object) =
        unsettled.or(ledger.all("servermaintenances").next()).or(ledger.all("serverclaims").find(is_unbound))
    {
        return Some(describe(object));
    }
    for (index, Machine { bmc, .. }) in machines.iter().enumerate() {
        let Some(server) = ledger.get("servers", &server_name(index).into()) else {
            return Some(format!("m{index} has no Server"));
        };
        let claim = ledger.get("serverclaims", &server["spec"]["serverClaimRef"]["name"]);
        let (wanted_state, power) =
            claim.map_or(("Available", "Off"), |claim| ("Reserved", text(&claim["spec"]["power"])));
        let (machine, versions) =
            bmc.with(|service| (service.machines().remove(0), [service.bios_version(0), service.bmc_version()]));
        let is_as_asked = match machine.power {
            PowerState::On => power == "On" && machine.boots.last() == Some(&BootSource::Network),
            _ => power != "On",
        };
        if !is_live(&server) || !has(server, &state(wanted_state, power)) || !is_as_asked {
            return Some(describe(server));
        }
        if ledger.flows().any(|flow| flow["metadata"]["name"] == format!("m{index}")) && !versions.contains(&NEW.into())
        {
            return Some(format!("the flow of m{index} is Completed, and the machine has {versions:?}"));
        }
    }
    if let Some(twin) = ledger.all("servers").find(|server| is_twin(server)) {
        return Some(describe(twin));
    }
    let (boots, claims) = (ledger.all("serverbootconfigurations").count(), ledger.all("serverclaims").count());
    (boots != claims).then(|| format!("there are {boots} boot configurations for {claims} claims"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SERVER_0: &str = "servers/m0-system-0";

    /// Builds a ledger from the writes. Each Server is first stored with no claim or maintenance.
    fn ledger_of(writes: &[(&str, Value)]) -> Ledger {
        let mut ledger = Ledger::default();
        let blank = writes.iter().filter(|(key, _)| key.starts_with("servers/")).map(|(key, _)| (*key, json!({})));
        for (key, object) in blank.chain(writes.iter().cloned()) {
            let name = json!({"metadata": {"name": key.rsplit('/').next()}});
            ledger.apply(Instant::now(), key, Some(object.with(name)));
        }
        ledger
    }

    fn bound() -> Value {
        json!({"spec": {"serverRef": {"name": "m0-system-0"}, "power": "On"}, "status": {"phase": "Bound"}})
    }

    fn held(reference: &str, name: &str) -> Value {
        json!({"spec": {reference: {"name": name}}})
    }

    #[test]
    fn each_way_of_binding_twice_and_a_full_rack_are_noticed() {
        let (violations, claimed) = (|writes: &[_]| ledger_of(writes).violations, |name| held("serverClaimRef", name));
        assert_eq!(violations(&[("serverclaims/a", bound()), ("serverclaims/b", bound())]), ["m0 has two owners"]);
        let twins = [(SERVER_0, claimed("a")), ("servers/m0-twin-system-0", claimed("b"))];
        assert_eq!(violations(&twins), ["m0 has two owners"]);
        assert_eq!(
            violations(&[("serverclaims/a", bound()), (SERVER_0, claimed("a")), (SERVER_0, claimed("b"))]),
            [r#"m0-system-0 was taken from the claim "a""#]
        );
        assert_eq!(violations(&["servers/s", "servers/t"].map(|key| (key, claimed("a")))).len(), 1);
        let three = ["servers/s", "servers/t", "servers/u"].map(|key| (key, held("serverMaintenanceRef", key)));
        assert_eq!((violations(&three[..2]).len(), violations(&three).len()), (0, 1));
    }

    #[test]
    fn an_approval_counts_only_for_a_maintenance_that_was_there() {
        let claimed = held("serverClaimRef", "a");
        let asks = ("servermaintenances/w", bound().with(json!({"spec": {"policy": "OwnerApproval"}})));
        let approves = ("serverclaims/a", bound().with(annotation(APPROVAL, "true")));
        for (steps, count) in [([asks.clone(), approves.clone()], 0), ([approves, asks], 1)] {
            let start = [("serverclaims/a", bound()), (SERVER_0, claimed.clone())];
            let takes = [(SERVER_0, claimed.clone().with(held("serverMaintenanceRef", "w")))];
            assert_eq!(ledger_of(&[&start[..], &steps, &takes].concat()).violations.len(), count);
        }
    }

    #[test]
    fn a_machine_stays_its_tenants_when_its_objects_vanish() {
        let mut ledger = ledger_of(&[("serverclaims/a", bound()), (SERVER_0, held("serverClaimRef", "a"))]);
        for key in ["serverclaims/a", SERVER_0] {
            ledger.apply(Instant::now(), key, None);
        }
        let last = &ledger.entries_of(0).last().unwrap().standing;
        assert_eq!((last.claim.as_deref(), last.wish.off), (Some("a"), false));
    }
}
