//! Demonstrates a BIOS flow, and a BMC rollout that stops a bad image at its canary.

use std::collections::BTreeSet;

use davit_contract::ObjectRef;
use davit_tests::{eventually, firmware::*, objects::*, policies};
use serde_json::{Value, json};

use crate::{
    Demo, SERVERS,
    narration::{heading, say},
};

pub async fn show(demo: &Demo) {
    configure_bios(demo).await;
    roll_out(demo).await;
    demo.api.reach_count(&SERVER, SERVERS, |server| has(server, &state("Available", "Off"))).await;
}

/// Prints each change of the object's `Ready` condition, until the condition starts with `end`.
async fn follow(Demo { api, .. }: &Demo, target: &ObjectRef, end: &str, mut check: impl AsyncFnMut()) -> Value {
    let mut told = why(&Value::Null);
    eventually(async || {
        check().await;
        let object = api.get(target).await;
        if why(&object) != told {
            told = why(&object);
            say(&told);
        }
        if told.starts_with(end) { Ok(object) } else { Err(format!("{target} says {told}")) }
    })
    .await
}

async fn configure_bios(demo: &Demo) {
    heading("Changing BIOS settings in two steps: the TPM must be on before its mode can be set");
    let flow = steps(&[("enable-tpm", 1, json!({"Tpm": "On"})), ("tpm-mode", 2, json!({"TpmMode": "Tpm12"}))]);
    let key = demo.api.apply(Flow::BiosSettings.object("tpm", "sim-00", flow)).await;
    let applied = follow(demo, &key, "Applied", async || ()).await;
    let step = json!({"flowState": "Applied"});
    assert_has(&applied["status"]["flowState"], json!([step, step]));
    say("both steps are applied, each after a reboot of its own");
}

async fn roll_out(demo: &Demo) {
    let (api, flow) = (&demo.api, Flow::BmcVersion);
    let rollout = json!({"canary": 1, "maxInProgressPerLabel": {"key": "rack", "limit": 1}});
    let set = |version| flow.set("bmc-3", json!({"bmcVersionTemplate": flow.update_to(version), "rollout": rollout}));

    heading("Rolling a bad BMC image out to three racks, with one canary");
    let key = api.apply(set("3.0.0-corrupt")).await;
    follow(demo, &key, "Halted", async || ()).await;
    let [canary] = &api.list(&flow.kind()).await[..] else { panic!("the image went beyond its canary") };
    say(&format!("only {} was given it: {}", canary["spec"]["bmcRef"]["name"], why(canary)));

    heading("Freezing the fleet with a Policy, and then mending the image");
    // Abort the canary first: a freeze holds only new maintenances, and a retry would reuse the canary's existing one.
    api.patch(&target_of(canary), annotation(OPERATION, "abort")).await;
    api.reach_count(&MAINTENANCE, 0, |_| true).await;
    say("the canary is aborted, and has given its server back");
    let freeze = api.apply(policies::example("fleet-freeze")).await;
    api.reach_reason(&freeze, "Valid").await;
    api.apply(set(NEW)).await;
    let held = api.reach_count(&flow.kind(), 1, |update| why(update).contains("Policy fleet-freeze")).await;
    say(&format!("the canary waits: {}", why(&held[0])));
    let status = &api.reach(&freeze, json!({"status": {"held": 1}})).await["status"];
    say(&format!("the Policy says what it holds: {}", status["holding"]));

    heading("Lifting the freeze: the canary goes again, and then one server per rack at a time");
    api.delete(&freeze).await;
    let mut most_at_once = 0;
    let check_racks = async || {
        let held =
            api.list(&SERVER).await.into_iter().filter(|server| server["spec"]["serverMaintenanceRef"].is_object());
        let racks: Vec<_> = held.map(|server| server["metadata"]["labels"]["rack"].to_string()).collect();
        assert_eq!(racks.iter().collect::<BTreeSet<_>>().len(), racks.len(), "a rack has two servers in maintenance");
        most_at_once = most_at_once.max(racks.len());
    };
    follow(demo, &key, "Completed", check_racks).await;
    api.reach_count(&BMC, SERVERS, |bmc| bmc["status"]["firmwareVersion"] == NEW).await;
    say(&format!(
        "all {SERVERS} BMCs run {NEW}; up to {most_at_once} were in maintenance at once, never two of one rack"
    ));
}
