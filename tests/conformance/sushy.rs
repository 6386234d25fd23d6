//! Drives the simulator with sushy, an independent Redfish client.

use davit_sim::{BmcConfig, Scheme, Simulator};

#[tokio::test]
async fn a_client_that_we_did_not_write_can_drive_the_simulator() {
    let python = std::env::var_os("DAVIT_PYTHON").expect("run this through `make conformance`");
    let bmc = Simulator::new(None).serve(BmcConfig::default(), ([127, 0, 0, 1], 0).into(), Scheme::Http).await.unwrap();
    let mut check = tokio::process::Command::new(python);
    check.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../sim/check_with_sushy.py")).args([&bmc.url(), "foo", "bar"]);
    assert!(check.env("NO_PROXY", "127.0.0.1").kill_on_drop(true).status().await.unwrap().success());
    assert_eq!(bmc.with(|service| service.machines().remove(0).boots), [davit_sim::BootSource::Network]);
}
