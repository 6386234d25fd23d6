//! Writes objects as metal-operator leaves them. The API server prunes what a release's CRDs lack.

use davit_contract::ObjectRef;
use davit_sim::{BmcConfig, PowerState, RunningBmc, Scheme};
use davit_tests::{Stage, objects::*};
use serde_json::{Value, json};

pub fn finalized(kind: &str) -> Value {
    json!({"metadata": {"finalizers": [format!("metal.ironcore.dev/{kind}")]}})
}

pub struct Baseline<'a> {
    pub stage: &'a Stage,
    pub machines: Vec<(String, RunningBmc)>,
}

impl Baseline<'_> {
    pub async fn create(&self, object: Value) -> Value {
        let created = self.stage.try_create(&object).await.unwrap();
        if object["status"].is_null() {
            created
        } else {
            self.stage.try_set_status(&target_of(&object), object["status"].clone()).await.unwrap()
        }
    }

    pub async fn server(&mut self, name: &str, state_name: &str, power: &str) -> ObjectRef {
        let running = Some(if power == "On" { PowerState::On } else { PowerState::Off });
        let config = BmcConfig { index: self.machines.len() as u32, power: running, ..BmcConfig::default() };
        let simulated = self.stage.simulate(config, Scheme::Http).await;
        let bmc =
            self.create(bmc(name, simulated.address().port()).with(json!({"status": {"state": "Enabled"}}))).await;
        let machine = simulated.with(|service| service.machines().remove(0));
        self.machines.push((name.into(), simulated));
        let spec = json!({"uuid": machine.uuid, "systemUUID": machine.uuid, "systemURI": machine.uri, "bmcRef": {"name": name}, "power": power});
        let powered_on = json!({
            "type": "PoweringOn",
            "status": "True",
            "reason": "ServerPowerOn",
            "message": "Server is powering on",
            "lastTransitionTime": "2025-01-01T00:00:00Z",
        });
        let server =
            object(&SERVER.named(&format!("{name}-system-0")), spec).with(finalized("server")).with(owned_by(&bmc));
        target_of(
            &self
                .create(server.with(state(state_name, power)).with(json!({"status": {"conditions": [powered_on]}})))
                .await,
        )
    }

    pub async fn boot(&self, name: &str, server: &ObjectRef, image: &str, state: &str, metadata: Value) -> Value {
        let boot = object(&local(&BOOT, name), naming(server).with(json!({"image": image})));
        full_ref(&self.create(boot.with(metadata).with(json!({"status": {"state": state}}))).await)
    }

    pub async fn in_discovery(&mut self, name: &str, power: &str, boot_state: &str) {
        let server = self.server(name, "Discovery", power).await;
        let marks = annotation("metal.ironcore.dev/type", "Internal")
            .with(annotation("metal.ironcore.dev/is-default-os-image", "true"));
        let boot = self.boot(&server.name, &server, "fooOS:latest", boot_state, marks).await;
        self.stage.patch(&server, json!({"spec": {"bootConfigurationRef": boot}})).await;
    }

    pub async fn claimed(&mut self, name: &str, wanted: &str, actual: &str, boot_state: &str) -> ObjectRef {
        let server = self.server(name, "Reserved", actual).await;
        let claim = claim(name, naming(&server).with(json!({"power": wanted}))).with(finalized("serverclaim"));
        let claim = self.create(claim.with(json!({"status": {"phase": "Bound"}}))).await;
        let boot = self.boot(name, &server, "os:1", boot_state, owned_by(&claim)).await;
        let spec = json!({"serverClaimRef": full_ref(&claim), "bootConfigurationRef": boot, "power": wanted});
        self.stage.patch(&server, json!({"spec": spec})).await;
        server
    }

    pub async fn maintenance(&self, name: &str, server: &ObjectRef, spec: Value, state: &str) {
        let maintenance = maintenance(name, server, spec).with(finalized("servermaintenance"));
        let maintenance = self.create(maintenance.with(json!({"status": {"state": state}}))).await;
        if state != "Pending" {
            let held =
                json!({"serverMaintenanceRef": full_ref(&maintenance), "power": maintenance["spec"]["serverPower"]});
            self.stage.patch(server, json!({"spec": held})).await;
            self.stage.set_status(server, json!({"state": "Maintenance"})).await;
        }
    }
}
