//! Checks that a component compiled for the first release can use the whole contract, and that the fixtures rest.

use std::time::Duration;

use davit_contract::{Method, Verdict, dns};
use davit_sim::BmcConfig;
use davit_testkit::{Canned, Fault, Outcome, Rig};
use davit_tests::{Lab, fixtures, objects::*, released::Release};
use serde_json::{Value, json};

#[test]
fn a_component_built_from_the_frozen_contract_can_use_all_of_it() {
    let rig = Rig::default();
    rig.add_bmc(Lab::ORIGIN, BmcConfig::default());
    rig.reply(Canned { method: Method::Put, url: "http://127.0.0.1:1/".into(), status: 201, body: Value::Null });
    let key = rig.create(fixtures::order("frozen", "", ""));
    rig.start(&Release("0.1.0").component("frozen"), &[]).unwrap();
    rig.settle();
    assert_eq!(rig.log(), ["maps true", "([200, 404, 201], [4, 1, 11], 1893456000000, None)"]);
    assert_eq!(rig.take_effects().len(), 5);
    assert_eq!(rig.reconcile("frozen", &key), Ok(Outcome::AgainAfter(Duration::from_secs(5))));
    assert_eq!(rig.reconcile("frozen", &local(&CONFIG_MAP, "abort")), Err(Fault::Crash("on purpose".into())));
    assert_eq!(rig.request("POST", "/", b"echo").body, b"echo");
    assert_eq!(rig.review("frozen", &Value::Null, &rig.get(&key)), Verdict::Forbid { message: "frozen".into() });
    assert!(matches!(rig.resolve("a.", dns::types::A), dns::Answer::Found { .. }));
}

#[test]
fn a_component_built_from_the_frozen_contract_is_woken_by_its_poll() {
    let rig = Rig::default();
    rig.add_bmc(Lab::ORIGIN, BmcConfig::default());
    rig.create(fixtures::order("poll", "", Lab::ORIGIN));
    rig.start(&Release("0.1.0").component("frozen"), &[]).unwrap();
    rig.run_for(Duration::from_secs(60));
    assert_eq!(rig.log(), ["maps true", "BIOS 1.0.0"]);
    rig.with_bmc(Lab::ORIGIN, |service| service.set_bios_version(0, "1.1.0"));
    rig.run_for(Duration::from_secs(60));
    assert_eq!(rig.log(), ["maps true", "BIOS 1.0.0", "BIOS 1.1.0"]);
}

#[test]
fn the_fixtures_are_at_rest_under_the_bundled_plugins() {
    let lab = Lab::default();
    let (free, taken) = (lab.available_server("free"), lab.reserved_server("taken", "database"));
    lab.pass_seconds(600);
    assert_eq!((lab.take_redfish_bodies().len(), lab.list(&SERVER).len()), (0, 2));
    assert_has(&lab.get(&free), state("Available", "Off"));
    assert_has(&lab.get(&taken), state("Reserved", "On"));
    lab.reach(&lab.claim("next"), json!({"spec": naming(&free)}));
}
