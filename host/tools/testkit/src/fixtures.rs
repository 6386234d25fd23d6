//! Servers and claims as the bundled plugins leave them, each with a simulated BMC.

use davit_contract::{Kind, ObjectRef};
use davit_sim::{BmcConfig, PowerState};
use serde_json::{Value, json};

use crate::Rig;

const METAL: &str = "metal.ironcore.dev/v1alpha1";
const LOGIN: &str = "fixture";
const FIRST_PORT: usize = 8000;

fn object(kind: &str, metadata: Value, spec: Value, status: Value) -> Value {
    json!({"apiVersion": METAL, "kind": kind, "metadata": metadata, "spec": spec, "status": status})
}

impl Rig {
    /// A discovered Server that is off. Its BMC has the same name.
    pub fn available_server(&self, name: &str) -> ObjectRef {
        let (index, config) = (self.list(&Kind::new(METAL, "BMC")).len(), BmcConfig::default());
        if self.get(&Kind::new(METAL, "BMCSecret").named(LOGIN)).is_null() {
            let login = json!({"username": config.username, "password": config.password});
            self.create(
                json!({"apiVersion": METAL, "kind": "BMCSecret", "metadata": {"name": LOGIN}, "stringData": login}),
            );
        }
        let origin = format!("http://127.0.0.1:{}", FIRST_PORT + index);
        self.add_bmc(&origin, BmcConfig { index: index as u32, ..config });
        let protocol = json!({"name": "Redfish", "scheme": "http", "port": FIRST_PORT + index});
        let access = json!({"access": {"ip": "127.0.0.1"}, "protocol": protocol, "bmcSecretRef": {"name": LOGIN}});
        self.create(object("BMC", json!({"name": name}), access, Value::Null));
        let machine = self.with_bmc(&origin, |service| service.machines().remove(0));
        self.create(object(
            "Server",
            json!({"name": name, "finalizers": ["metal.ironcore.dev/server"]}),
            json!({"uuid": machine.uuid, "systemUUID": machine.uuid, "systemURI": machine.uri, "bmcRef": {"name": name}}),
            json!({"state": "Available", "powerState": "Off"}),
        ))
    }

    /// A claim in the namespace `default` that has no Server yet.
    pub fn claim(&self, name: &str) -> ObjectRef {
        let metadata = json!({"namespace": "default", "name": name});
        self.create(object("ServerClaim", metadata, json!({"power": "On", "image": "os:1"}), Value::Null))
    }

    /// A Server that runs for a new claim of this name.
    pub fn reserved_server(&self, name: &str, claim: &str) -> ObjectRef {
        let (server, claim) = (self.available_server(name), self.claim(claim));
        let reference = |target: &ObjectRef| {
            let uid = self.get(target)["metadata"]["uid"].take();
            json!({"apiVersion": METAL, "kind": target.kind.kind, "namespace": target.namespace, "name": target.name, "uid": uid})
        };
        let mut owner = reference(&claim);
        json_patch::merge(&mut owner, &json!({"namespace": null, "controller": true, "blockOwnerDeletion": true}));
        let boot = self.create(object(
            "ServerBootConfiguration",
            json!({"namespace": "default", "name": claim.name, "ownerReferences": [owner]}),
            json!({"serverRef": {"name": name}, "image": "os:1"}),
            json!({"state": "Ready"}),
        ));
        let finalizers = json!({"finalizers": ["metal.ironcore.dev/serverclaim"]});
        self.patch(
            &claim,
            json!({"metadata": finalizers, "spec": {"serverRef": {"name": name}}, "status": {"phase": "Bound"}}),
        );
        let spec =
            json!({"power": "On", "serverClaimRef": reference(&claim), "bootConfigurationRef": reference(&boot)});
        self.patch(&server, json!({"spec": spec, "status": {"state": "Reserved", "powerState": "On"}}));
        let port = self.get(&Kind::new(METAL, "BMC").named(name))["spec"]["protocol"]["port"].take();
        self.with_bmc(&format!("http://127.0.0.1:{port}"), |service| service.set_power(0, PowerState::On));
        server
    }
}

/// Whether `actual` has all that `expected` has. A null stands for an absent field.
pub fn has(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, field)| has(&actual[name], field)),
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, e)| has(a, e))
        }
        _ => actual == expected,
    }
}
