//! Injects every kind of failure into every effect of a Server's lifecycle.

use std::time::Duration;

use davit_sim::{BmcConfig, BootSource};
use davit_testkit::Mishap;
use davit_tests::{Lab, objects::*};
use serde_json::{Value, json};

/// Discovers, claims, maintains and releases a machine, with `mishap` injected into the effect numbered `fateful`.
/// Returns how many effects were attempted.
fn live_through(fateful: usize, mishap: Mishap) -> usize {
    let lab = Lab::default();
    let (count, counted) = std::sync::mpsc::channel();
    let mut seen = 0;
    lab.sabotage(move |_| {
        seen += 1;
        count.send(seen).unwrap();
        (seen == fateful).then_some(mishap)
    });
    let server = lab.available(BmcConfig { power_delay: Duration::from_secs(2), ..BmcConfig::default() });
    let claim = lab.create(claim("claim", json!({})));
    lab.reach_reason(&claim, "Bound: ");
    let held = lab.create(maintenance("m", &server, json!({"policy": "Enforced", "serverPower": "On"})));
    lab.reach_reason(&held, "InMaintenance");
    lab.delete(&held);
    lab.reach(&held, Value::Null);
    lab.reach(&server, state("Reserved", "On"));
    lab.delete(&claim);
    lab.reach(&server, state("Available", "Off"));
    lab.reach(&claim, Value::Null);
    assert_eq!(lab.machine().boots, [BootSource::Network; 2]);
    assert_eq!(lab.list(&BOOT), [Value::Null; 0]);
    counted.try_iter().count()
}

#[test]
fn the_lifecycle_survives_every_mishap_at_every_effect() {
    let effects = live_through(0, Mishap::Denied);
    assert!(effects > 30, "{effects}");
    for (fateful, mishap) in (1..=effects).flat_map(|fateful| Mishap::ALL.map(|mishap| (fateful, mishap))) {
        println!("{mishap:?} at effect {fateful}");
        live_through(fateful, mishap);
    }
}
