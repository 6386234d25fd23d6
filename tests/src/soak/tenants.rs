//! Simulates the fleet's users, whose claims, maintenances and firmware flows come and go.

use std::time::Duration;

use davit_contract::ObjectRef;
use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    machine_of,
    observer::{Ledger, is_live, is_twin},
    server_name,
};
use crate::{Api, firmware::Flow, objects::*};

pub enum Deed {
    Apply(Value),
    Patch(ObjectRef, Value),
    Delete(ObjectRef),
}

pub struct Tenants {
    rng: Rng,
    servers: usize,
    /// The machines that have yet to get their one flow.
    outdated: Vec<usize>,
    serial: usize,
}

fn own_maintenances(ledger: &Ledger) -> impl Iterator<Item = &Value> + Clone {
    ledger.all("servermaintenances").filter(is_live).filter(|it| it["metadata"]["ownerReferences"].is_null())
}

impl Tenants {
    pub fn new(mut rng: Rng, servers: usize) -> Self {
        Self { outdated: rng.choose_multiple(0..servers, servers / 3), rng, servers, serial: 0 }
    }

    pub fn next_deed(&mut self, ledger: &Ledger) -> Option<Deed> {
        self.serial += 1;
        let (claims, maintenances) =
            (Vec::from_iter(ledger.all("serverclaims").filter(is_live)), own_maintenances(ledger));
        let power = if self.rng.u8(..4) == 0 { "Off" } else { "On" };
        Some(match self.rng.u8(..22) {
            0..7 if claims.len() < self.servers / 2 => {
                Deed::Apply(claim(&format!("c{}", self.serial), json!({"power": power})))
            }
            7..10 => Deed::Delete(target_of(self.rng.choice(claims)?)),
            10..13 => Deed::Patch(target_of(self.rng.choice(claims)?), json!({"spec": {"power": power}})),
            13..16 if maintenances.clone().count() < self.servers / 5 => {
                let server = SERVER.named(&server_name(self.rng.usize(..self.servers)));
                let power = self.rng.choice(["On", "Off"]);
                let policy = self.rng.choice(["Enforced", "OwnerApproval"]);
                let spec = json!({"policy": policy, "serverPower": power});
                Deed::Apply(maintenance(&format!("w{}", self.serial), &server, spec))
            }
            16..19 => Deed::Delete(target_of(self.rng.choice(Vec::from_iter(maintenances))?)),
            19 => {
                let bmc = format!("m{}", self.outdated.pop()?);
                Deed::Apply(self.rng.choice(Flow::UPDATES)?.object(&bmc, &bmc, json!({})))
            }
            20..22 => {
                let asked = claims.into_iter().filter(|claim| why(claim).starts_with("ApprovalRequested: "));
                Deed::Patch(target_of(self.rng.choice(Vec::from_iter(asked))?), annotation(APPROVAL, "true"))
            }
            _ => return None,
        })
    }
}

/// Returns what people do once the faults are over: they end their maintenances, retry what has failed, remove what is
/// left of BMCs that were listed twice, return the machines whose Servers wait to be deleted, confirm that free
/// machines are free, and release those whose claim or maintenance is gone for good. They also stand in for the garbage
/// collector, which the soak lacks.
pub fn wind_down(ledger: &Ledger) -> Vec<Deed> {
    let failed = ledger
        .flows()
        .filter(|it| it["status"]["state"] == "Failed" && it["metadata"]["annotations"][OPERATION].is_null());
    let retries = failed.map(|flow| Deed::Patch(target_of(flow), annotation(OPERATION, "retry")));
    let twins = ledger.all("servers").filter(is_live).filter(|server| is_twin(server));
    let is_in_the_way = |claim: &&Value| {
        let holds = |server: &Value| server["spec"]["serverClaimRef"]["name"] == claim["metadata"]["name"];
        ledger.all("servers").any(|server| !is_live(&server) && holds(server))
    };
    let leaving = ledger.all("serverclaims").filter(is_live).filter(is_in_the_way);
    let has_lost_its_claim = |boot: &&Value| {
        let name = &boot["metadata"]["name"];
        // A discovery's boot configuration has its Server's name, and no owner to be collected with.
        machine_of(name).is_none() && ledger.get("serverclaims", name).is_none()
    };
    let garbage = ledger.all("serverbootconfigurations").filter(has_lost_its_claim);
    let unwanted = own_maintenances(ledger).chain(twins).chain(leaving).chain(garbage);
    let deletions = unwanted.map(|it| Deed::Delete(target_of(it)));
    let is_wrongly_doubted = |server: &&Value| {
        server["metadata"]["annotations"][OWNER_UNKNOWN] == "true"
            && machine_of(&server["metadata"]["name"]).is_some_and(|machine| !ledger.has_tenant(machine))
    };
    let doubted = ledger.all("servers").filter(is_wrongly_doubted);
    let vouchers = doubted.map(|server| Deed::Patch(target_of(server), annotation(OWNER_UNKNOWN, Value::Null)));
    let misses_vanished_holder = |server: &&Value| {
        let mut holders = ["serverMaintenanceRef", "serverClaimRef"]
            .map(|it| server["spec"][it]["name"].as_str())
            .into_iter()
            .flatten();
        why(server).starts_with("HolderMissing") && holders.next().is_some_and(|name| ledger.vanished.contains(name))
    };
    let abandoned = ledger.all("servers").filter(misses_vanished_holder);
    let releases = abandoned.map(|server| Deed::Patch(target_of(server), annotation(OPERATION, "release")));
    retries.chain(deletions).chain(vouchers).chain(releases).collect()
}

/// Makes a user's write and ignores any error, because the observer goes by what was stored.
pub async fn perform(api: &Api, deed: Option<Deed>) {
    let attempt = async {
        match deed? {
            Deed::Apply(object) => api.try_apply(&object).await.map(drop),
            Deed::Patch(target, patch) => api.try_patch(&target, patch).await.map(drop),
            Deed::Delete(target) => api.try_delete(&target).await,
        }
        .ok()
    };
    tokio::time::timeout(Duration::from_secs(5), attempt).await.ok();
}
