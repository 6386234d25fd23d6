//! What a machine has booted, and which machine it is.

use davit_sim::{BmcConfig, BootSource, PowerState};
use serde_json::Value;

use crate::support::*;

fn boot_from_network(bmc: &mut Bmc) {
    bmc.patch_boot(pxe("Once"));
    bmc.reset("ForceRestart");
}

#[test]
fn a_network_boot_records_the_image_that_was_served_at_that_moment() {
    let mut bmc = Bmc::new(unhurried(&[]));
    bmc.service.set_network_image(0, Some("early"));
    boot_from_network(&mut bmc);
    assert_eq!(bmc.service.running(0), None);
    bmc.service.set_network_image(0, Some("in time"));
    bmc.wait(10);
    bmc.service.set_network_image(0, Some("late"));
    assert_eq!(bmc.service.running(0).unwrap().image.as_deref(), Some("in time"));

    bmc.reset("ForceRestart");
    bmc.wait(10);
    let log: Vec<_> = bmc.service.boot_log(0).into_iter().map(|boot| (boot.at, boot.source, boot.image)).collect();
    assert_eq!(log, [(secs(10), BootSource::Network, Some("in time".into())), (secs(20), BootSource::Disk, None)]);
}

#[test]
fn a_machine_that_starts_on_runs_its_disk_and_has_not_booted() {
    let mut bmc = Bmc::new(BmcConfig { power: Some(PowerState::On), ..BmcConfig::default() });
    assert_eq!((bmc.service.running(0).unwrap().source, bmc.service.boot_count(0)), (BootSource::Disk, 0));
    (0..300).for_each(|_| drop(bmc.reset("ForceRestart")));
    assert_eq!((bmc.service.boot_log(0).len(), bmc.service.boot_count(0)), (256, 300));
}

#[test]
fn a_changed_uuid_shows_in_redfish_and_in_the_registration() {
    const UUID: &str = "03000200-0400-0500-0006-000700080009";
    let mut bmc = Bmc::new(BmcConfig { index: 3, ..BmcConfig::default() });
    let serial_number = bmc.read(SYSTEM)["SerialNumber"].take();
    bmc.service.set_uuid(0, UUID);
    boot_from_network(&mut bmc);
    assert_eq!(bmc.wait(1)[0].body["systemUUID"], UUID);
    assert_eq!(
        (bmc.read(SYSTEM)["UUID"].take(), bmc.read(SYSTEM)["SerialNumber"].take()),
        (UUID.into(), serial_number)
    );
    bmc.service.set_serial_number(0, "OTHER");
    assert_eq!(bmc.read(SYSTEM)["SerialNumber"], "OTHER");
}

#[test]
fn the_agent_registers_the_macs_that_redfish_shows_unless_it_does_not_run() {
    let mut bmc = Bmc::new(BmcConfig { index: 3, ..BmcConfig::default() });
    bmc.service.set_agent_runs(0, false);
    boot_from_network(&mut bmc);
    assert_eq!(bmc.wait(100), []);
    bmc.service.set_agent_runs(0, true);
    let registered = bmc.wait(30).remove(0).body["data"]["networkInterfaces"].take();
    for nic in 0..2 {
        let shown = bmc.read(&format!("{SYSTEM}/EthernetInterfaces/{}", nic + 1));
        assert_eq!(registered[nic]["macAddress"], shown["MACAddress"]);
    }
}

#[test]
fn each_manager_has_its_own_uuid_and_mac() {
    let [first, second] = [1, 2].map(|index| {
        let mut bmc = Bmc::new(BmcConfig { index, ..BmcConfig::default() });
        (bmc.read(MANAGER)["UUID"].take(), bmc.read(&format!("{MANAGER}/EthernetInterfaces/1"))["MACAddress"].take())
    });
    assert!(first.0 != second.0 && first.1 != second.1, "{first:?}");
}

#[test]
fn the_power_state_can_be_left_out() {
    let mut bmc = Bmc::with(&[]);
    bmc.service.set_omits_power_state(0, true);
    assert_eq!(bmc.read(SYSTEM).get("PowerState"), None);
    bmc.service.set_omits_power_state(0, false);
    assert_eq!(bmc.read(SYSTEM)["PowerState"], Value::from("Off"));
}
