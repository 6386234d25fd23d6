//! The fleet's users: claims, maintenances and firmware come and go.

use std::time::Duration;

use davit_contract::ObjectRef;
use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    observer::{Ledger, is_live},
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
        Some(match self.rng.u8(..20) {
            0..7 if claims.len() < self.servers / 2 => {
                Deed::Apply(claim(&format!("c{}", self.serial), json!({"power": power})))
            }
            7..10 => Deed::Delete(target_of(self.rng.choice(claims)?)),
            10..13 => Deed::Patch(target_of(self.rng.choice(claims)?), json!({"spec": {"power": power}})),
            13..16 if maintenances.clone().count() < self.servers / 5 => {
                let server = SERVER.named(&server_name(self.rng.usize(..self.servers)));
                let power = self.rng.choice(["On", "Off"]);
                Deed::Apply(maintenance(
                    &format!("w{}", self.serial),
                    &server,
                    json!({"policy": "Enforced", "serverPower": power}),
                ))
            }
            16..19 => Deed::Delete(target_of(self.rng.choice(Vec::from_iter(maintenances))?)),
            19 => {
                let bmc = format!("m{}", self.outdated.pop()?);
                Deed::Apply(self.rng.choice(Flow::UPDATES)?.object(&bmc, &bmc, json!({})))
            }
            _ => return None,
        })
    }
}

/// What people do once the trouble is over: they end their maintenances, and retry what has failed.
pub fn wind_down(ledger: &Ledger) -> Vec<Deed> {
    let failed = ledger
        .flows()
        .filter(|it| it["status"]["state"] == "Failed" && it["metadata"]["annotations"][OPERATION].is_null());
    let retries = failed.map(|flow| Deed::Patch(target_of(flow), annotation(OPERATION, "retry")));
    retries.chain(own_maintenances(ledger).map(|it| Deed::Delete(target_of(it)))).collect()
}

/// Whether it worked does not matter: the observer goes by what was stored.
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
