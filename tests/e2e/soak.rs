//! Runs a short soak, and tests that its observer catches a broken plugin.

use davit_tests::soak::{self, Fault, Plan};

use crate::DAVIT;

fn plan(faults: &[Fault], has_broken_plugin: bool) -> Plan {
    Plan { davit: DAVIT.into(), seed: 1, servers: 10, faults: faults.into(), has_broken_plugin }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_short_soak_converges_and_breaks_no_rule() {
    use Fault::*;
    let outages = [FreezeLeader, TerminateLeader, CompactEtcd, DelayWatches, FailBmcs, ResetBmcs];
    let accidents =
        [soak::Accident::EraseServers, soak::Accident::DuplicateBmcs, soak::Accident::RestoreMachines].map(Accident);
    let report = soak::run(&plan(&[&outages[..], &accidents].concat(), false)).await;
    assert_eq!((report.violations, report.failovers.len()), (Vec::<String>::new(), 2));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_observer_catches_a_plugin_that_switches_a_tenant_off() {
    let report = soak::run(&plan(&[], true)).await;
    assert!(
        matches!(&report.violations[..], [only] if only.starts_with(r#"nobody asked for the Reset("ForceOff")"#)),
        "{:?}",
        report.violations
    );
}
