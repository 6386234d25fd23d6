//! Compares the boot order and the LED in a Server's spec with what its machine shows.

use metal_api::{Led, Server};
use metal_machine::System;

use crate::records::Adjustment;

/// The devices of `spec.bootOrder`, first to last.
pub fn boot_devices(server: &Server) -> Vec<&str> {
    let mut entries: Vec<_> = server.spec.boot_order.iter().collect();
    entries.sort_by_key(|entry| entry.priority);
    entries.into_iter().map(|entry| entry.device.as_str()).collect()
}

/// The value in the spec, if the machine does not show it yet.
pub fn pending_value(adjustment: Adjustment, server: &Server, system: &System) -> Option<String> {
    match (adjustment, &server.spec.indicator_led) {
        (Adjustment::BootOrder, _) => {
            let devices = boot_devices(server);
            (!system.boot_order().starts_with(&devices)).then(|| devices.join("\n"))
        }
        (Adjustment::Led, Led::Unset | Led::Other(_)) => None,
        (Adjustment::Led, wanted) => (!system.shows_led(wanted)).then(|| wanted.to_string()),
    }
}
