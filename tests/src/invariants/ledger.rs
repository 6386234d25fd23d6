//! Keeps the latest version of each metal object, and the machine that each Server stands for.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use davit_contract::{Kind, ObjectRef};
use davit_sim::MachineView;
use serde_json::Value;

use super::{Author, Fleet, Machine};
use crate::objects::*;

/// One write to an object. `old` is null for a creation, and `new` is null once the object is gone.
pub struct Change<'a> {
    pub author: Author,
    pub target: &'a ObjectRef,
    pub old: &'a Value,
    pub new: &'a Value,
    pub now: Duration,
}

impl Change<'_> {
    pub fn differs_at(&self, pointer: &str) -> bool {
        self.old.pointer(pointer) != self.new.pointer(pointer)
    }

    pub fn is_more_than_status(&self) -> bool {
        ["/spec", "/metadata/annotations", "/metadata/labels", "/metadata/deletionTimestamp"]
            .iter()
            .any(|pointer| self.differs_at(pointer))
    }

    /// Whether the object is gone after an orderly deletion. An object that vanished without one may be restored.
    pub fn has_ended(&self) -> bool {
        self.new.is_null() && is_deleting(self.old)
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn is_deleting(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

/// The operation that an object's annotations ask for, unless its token says that it is done.
pub fn operation(object: &Value) -> Option<&str> {
    let annotations = &object["metadata"]["annotations"];
    let token = &annotations["davit.dev/operation-token"];
    annotations[OPERATION].as_str().filter(|_| token.is_null() || *token != annotations["davit.dev/operation-done"])
}

fn referred(kind: &Kind, reference: &Value) -> Option<ObjectRef> {
    Some(kind.object(reference["namespace"].as_str(), reference["name"].as_str()?))
}

pub fn claim_of(server: &Value) -> Option<ObjectRef> {
    referred(&CLAIM, &server["spec"]["serverClaimRef"])
}

pub fn maintenance_of(server: &Value) -> Option<ObjectRef> {
    referred(&MAINTENANCE, &server["spec"]["serverMaintenanceRef"])
}

#[derive(Default)]
pub struct Ledger {
    objects: BTreeMap<ObjectRef, Value>,
    /// The machine of each Server, by the Server's name. An entry outlives its Server.
    homes: BTreeMap<String, Machine>,
    /// The claims that were created with a `serverRef` and a finalizer, as when they are restored from a backup.
    came_bound: BTreeSet<ObjectRef>,
}

impl Ledger {
    /// Stores the object, or removes it if it is null, and returns its previous version.
    pub fn replace(&mut self, target: &ObjectRef, object: &Value) -> Value {
        let old = match object {
            Value::Null => self.objects.remove(target),
            _ => self.objects.insert(target.clone(), object.clone()),
        };
        old.unwrap_or_default()
    }

    pub fn get(&self, target: &ObjectRef) -> &Value {
        self.objects.get(target).unwrap_or(&Value::Null)
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = (&ObjectRef, &Value)> {
        self.objects.range(kind.named("")..).take_while(move |(target, _)| target.kind == kind)
    }

    pub fn note_arrival(&mut self, key: &ObjectRef) {
        let claim = self.get(key);
        if claim["spec"]["serverRef"].is_object() && claim["metadata"]["finalizers"].is_array() {
            self.came_bound.insert(key.clone());
        } else {
            self.came_bound.remove(key);
        }
    }

    pub fn came_bound(&self, claim: &ObjectRef) -> bool {
        self.came_bound.contains(claim)
    }

    pub fn home(&self, server: &str) -> Option<Machine> {
        self.homes.get(server).copied()
    }

    /// The machine of the Server in an object's `serverRef`.
    pub fn home_of(&self, object: &Value) -> Option<Machine> {
        self.home(object["spec"]["serverRef"]["name"].as_str()?)
    }

    pub fn server_names(&self) -> Vec<String> {
        self.all(SERVER).map(|(key, _)| key.name.clone()).collect()
    }

    pub fn servers_of(&self, machine: Machine) -> impl Iterator<Item = &Value> {
        let names = self.homes.iter().filter(move |(_, home)| **home == machine);
        names.filter_map(|(name, _)| self.objects.get(&SERVER.named(name)))
    }

    pub fn servers_naming(&self, claim: &ObjectRef) -> Vec<String> {
        let naming = self.all(SERVER).filter(|(_, server)| claim_of(server).as_ref() == Some(claim));
        naming.map(|(key, _)| key.name.clone()).collect()
    }

    pub fn describe(&self, machine: Machine) -> String {
        let names: Vec<_> = self.homes.iter().filter(|(_, home)| **home == machine).map(|(name, _)| &**name).collect();
        format!("the machine of {}", if names.is_empty() { "no Server".into() } else { names.join(" and ") })
    }

    /// The Servers whose BMC has not been found yet, or is gone.
    pub fn homeless(&self, fleet: &impl Fleet) -> Vec<String> {
        let mut names = self.server_names();
        names.retain(|name| !self.is_at_home(fleet, name));
        names
    }

    fn is_at_home(&self, fleet: &impl Fleet, server: &str) -> bool {
        self.home(server).is_some_and(|home| fleet.with_service(home.bmc, |_| ()).is_some())
    }

    /// Resolves a Server's address to a machine, and returns whether the Server's machine has changed. A Server keeps
    /// its machine if its address has come to lead to a machine with another UUID.
    pub fn rehome(&mut self, fleet: &impl Fleet, name: &str) -> bool {
        let spec = &self.get(&SERVER.named(name))["spec"];
        let bmc = match spec["bmcRef"]["name"].as_str() {
            Some(bmc) => self.bmc_behind(fleet, self.get(&BMC.named(bmc))),
            None => reach(fleet, &spec["bmc"]["address"], &spec["bmc"]["protocol"]),
        };
        let Some(bmc) = bmc else { return false };
        let machines = fleet.with_service(bmc, |service| service.machines()).unwrap_or_default();
        let uuid = spec["systemUUID"].as_str().unwrap_or(text(&spec["uuid"]));
        let has_uuid = |machine: &MachineView| {
            machine.uuid.iter().chain([&machine.host_uuid]).any(|own| own.eq_ignore_ascii_case(uuid))
        };
        let by_uri = machines.iter().position(|it| it.uri == text(&spec["systemURI"]).trim_end_matches('/'));
        let Some(system) = by_uri.or_else(|| machines.iter().position(has_uuid)) else { return false };
        let machine = Machine { bmc, system };
        let is_astray = self.is_at_home(fleet, name) && !has_uuid(&machines[system]);
        !is_astray && self.homes.insert(name.into(), machine) != Some(machine)
    }

    pub fn bmc_behind(&self, fleet: &impl Fleet, bmc: &Value) -> Option<usize> {
        let host = match bmc["spec"]["endpointRef"]["name"].as_str() {
            Some(endpoint) => &self.get(&ENDPOINT.named(endpoint))["spec"]["ip"],
            None => &bmc["spec"]["access"]["ip"],
        };
        reach(fleet, host, &bmc["spec"]["protocol"])
    }

    /// Returns the image of the machine's first Ready boot configuration. A Server's maintenance configuration comes
    /// first, then its `bootConfigurationRef`, and then any configuration that only names the Server.
    pub fn served_image(&self, machine: Machine) -> Option<String> {
        let referenced = ["maintenanceBootConfigurationRef", "bootConfigurationRef"].into_iter().flat_map(|field| {
            self.servers_of(machine)
                .filter_map(move |server| self.objects.get(&referred(&BOOT, &server["spec"][field])?))
        });
        let mut all = referenced.chain(self.all(BOOT).map(|(_, boot)| boot));
        let served = all.find(|boot| boot["status"]["state"] == "Ready" && self.home_of(boot) == Some(machine))?;
        Some(text(&served["spec"]["image"]).into())
    }
}

fn reach(fleet: &impl Fleet, host: &Value, protocol: &Value) -> Option<usize> {
    fleet.bmc_at(host.as_str()?, protocol["port"].as_u64()?.try_into().ok()?)
}
