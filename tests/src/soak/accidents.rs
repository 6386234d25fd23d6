//! Ordinary mistakes of people and their tools. Each affects a fifth of the fleet.

use std::time::Duration;

use davit_contract::{Kind, ObjectRef};
use davit_sim::PowerState;
use serde_json::{Value, json};

use super::{Soak, bmc_object, machine_of, observer::is_live, server_name};
use crate::{eventually, objects::*};

/// The kinds in a machine's backup. Flows are left out, since a flow without its status cannot know what it flashed.
const KINDS: [Kind; 5] = [BMC, SERVER, CLAIM, BOOT, MAINTENANCE];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Accident {
    DeleteServers,
    /// Servers are deleted with their finalizers removed.
    EraseServers,
    RecreateBmcs,
    DuplicateBmcs,
    /// Claims vanish, and come back from a backup.
    RestoreClaims,
    /// All objects of some machines vanish, and come back from a backup with the kinds in any order.
    RestoreMachines,
    LoseStatus,
    SwitchPowerByHand,
}

impl Accident {
    pub const ALL: [Self; 8] = [
        Self::DeleteServers,
        Self::EraseServers,
        Self::RecreateBmcs,
        Self::DuplicateBmcs,
        Self::RestoreClaims,
        Self::RestoreMachines,
        Self::LoseStatus,
        Self::SwitchPowerByHand,
    ];
}

fn server(machine: usize) -> ObjectRef {
    SERVER.named(&server_name(machine))
}

impl Soak {
    pub(super) async fn suffer(&mut self, accident: Accident, span: Duration) {
        self.catch_up().await;
        let victims = self.choose_victims();
        match accident {
            Accident::DeleteServers => {
                for machine in victims {
                    self.api.try_delete(&server(machine)).await.ok();
                }
            }
            Accident::EraseServers => {
                for machine in victims {
                    self.erase(&server(machine)).await;
                }
            }
            Accident::RecreateBmcs => self.recreate_bmcs(&victims, span).await,
            Accident::DuplicateBmcs => self.duplicate_bmcs(&victims, span).await,
            Accident::RestoreClaims => self.restore(&victims, vec![CLAIM], span).await,
            Accident::RestoreMachines => self.restore(&victims, KINDS.into(), span).await,
            Accident::LoseStatus => {
                for object in self.objects_of(&victims, &KINDS).await {
                    self.api.try_set_status(&target_of(&object), Value::Null).await.ok();
                }
            }
            Accident::SwitchPowerByHand => {
                for machine in victims {
                    self.machines[machine].bmc.with(|service| {
                        let is_off = service.machines()[0].power == PowerState::Off;
                        service.set_power(0, if is_off { PowerState::On } else { PowerState::Off });
                    });
                }
            }
        }
    }

    /// Chooses the machines that an accident affects. At least one has a tenant, if any machine has.
    fn choose_victims(&mut self) -> Vec<usize> {
        let (count, ledger) = (self.machines.len(), self.history.ledger());
        let claimed = Vec::from_iter((0..count).filter(|machine| ledger.has_tenant(*machine)));
        let mut victims = self.rng.choose_multiple(0..count, count.div_ceil(5));
        victims.extend(self.rng.choice(claimed).filter(|tenant| !victims.contains(tenant)));
        victims
    }

    /// Deletes a BMC and also its Server, because the soak has no garbage collector.
    async fn delete_bmc(&self, name: &str) {
        self.api.delete(&BMC.named(name)).await;
        self.api.try_delete(&SERVER.named(&format!("{name}-system-0"))).await.ok();
    }

    async fn recreate_bmcs(&mut self, victims: &[usize], span: Duration) {
        for machine in victims {
            self.delete_bmc(&format!("m{machine}")).await;
        }
        self.work_for(span).await;
        self.api.apply_all(victims.iter().map(|machine| bmc_object(*machine, &self.machines[*machine].bmc))).await;
    }

    async fn duplicate_bmcs(&mut self, victims: &[usize], span: Duration) {
        let twin = |machine: &usize| format!("m{machine}-twin");
        for machine in victims {
            let renamed = json!({"metadata": {"name": twin(machine)}});
            self.api.apply(bmc_object(*machine, &self.machines[*machine].bmc).with(renamed)).await;
        }
        self.work_for(span).await;
        for machine in victims {
            self.delete_bmc(&twin(machine)).await;
        }
    }

    async fn erase(&self, target: &ObjectRef) {
        eventually(async || match self.api.try_vanish(target).await {
            Err(complaint) if !complaint.starts_with("404") => Err(complaint),
            _ => Ok(()),
        })
        .await;
    }

    async fn objects_of(&self, machines: &[usize], kinds: &[Kind]) -> Vec<Value> {
        let mut objects = Vec::new();
        for kind in kinds {
            let name = if [BMC, SERVER].contains(kind) { "/metadata/name" } else { "/spec/serverRef/name" };
            let machine = |object: &Value| machine_of(object.pointer(name)?);
            let all = self.api.list(kind).await.into_iter();
            objects.extend(all.filter(|object| machine(object).is_some_and(|machine| machines.contains(&machine))));
        }
        objects
    }

    async fn restore(&mut self, victims: &[usize], mut kinds: Vec<Kind>, span: Duration) {
        // Davit trusts a restored backup, so cut the operator off to keep this backup from going stale.
        self.replicas.links.iter().for_each(|link| link.set_cut(true));
        let mut backup = Vec::new();
        for machine in victims.iter().copied().filter(|machine| !self.history.ledger().is_being_flashed(*machine)) {
            let objects = self.objects_of(&[machine], &kinds).await;
            // Skip a machine with a terminating object: backup tools leave that object out, and the machine would then
            // rightly wait for a person.
            if objects.iter().all(|object| is_live(&object)) {
                backup.extend(objects);
            }
        }
        for object in &backup {
            self.erase(&target_of(object)).await;
        }
        self.replicas.links.iter().for_each(|link| link.set_cut(false));

        let own = ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "ownerReferences"];
        let stripped = json!({"metadata": Value::from_iter(own.map(|field| (field, Value::Null))), "status": null});
        self.rng.shuffle(&mut kinds);
        for kind in &kinds {
            self.work_for(span / kinds.len() as u32).await;
            for object in backup.iter().filter(|object| object["kind"] == *kind.kind) {
                let refusal = self.api.try_create(&object.clone().with(stripped.clone())).await.err();
                assert!(refusal.as_ref().is_none_or(|it| it.starts_with("409")), "the restore fails: {refusal:?}");
            }
        }
    }
}
