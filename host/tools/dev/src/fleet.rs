//! The objects that tell the operator about simulated BMCs.

use davit_contract::Resource;
use davit_sim::RunningBmc;
use metal_api::{Bmc, BmcSecret};
use serde_json::{Value, json};

pub const SECRET_NAME: &str = "simulator";

pub fn secret(username: &str, password: &str) -> Value {
    json!({
        "apiVersion": BmcSecret::KIND.api_version,
        "kind": BmcSecret::KIND.kind,
        "metadata": {"name": SECRET_NAME},
        "stringData": {"username": username, "password": password},
    })
}

pub fn bmc(name: &str, simulated: &RunningBmc) -> Value {
    let scheme = if simulated.certificate_pem().is_some() { "https" } else { "http" };
    json!({
        "apiVersion": Bmc::KIND.api_version,
        "kind": Bmc::KIND.kind,
        "metadata": {"name": name},
        "spec": {
            "access": {"ip": simulated.address().ip()},
            "protocol": {"name": "Redfish", "scheme": scheme, "port": simulated.address().port()},
            "bmcSecretRef": {"name": SECRET_NAME},
        },
    })
}
