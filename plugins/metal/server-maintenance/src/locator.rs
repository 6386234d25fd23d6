//! Lends a Server's `spec.indicatorLED` to the maintenance that holds it. No I/O.

use metal_api::{Led, Server, ServerMaintenance, record::annotate};

/// On a Server: its `spec.indicatorLED` from before a maintenance set it.
const LED_BEFORE: &str = "davit.dev/led-before-maintenance";

pub fn is_due(server: &Server, holder: &ServerMaintenance) -> bool {
    holder.spec.locator_led != Led::Unset && holder.spec.locator_led != server.spec.indicator_led
}

pub fn show(server: &mut Server, holder: &ServerMaintenance) {
    if holder.spec.locator_led != Led::Unset {
        let before = std::mem::replace(&mut server.spec.indicator_led, holder.spec.locator_led.clone());
        server.metadata.annotations.entry(LED_BEFORE.into()).or_insert(before.to_string());
    }
}

/// Puts the earlier value back. Where there was none, or metal-operator has lost it, the LED goes off.
pub fn restore(server: &mut Server, holder: &ServerMaintenance) {
    server.spec.indicator_led = match server.metadata.annotation(LED_BEFORE) {
        None if holder.spec.locator_led == Led::Unset => return,
        None | Some("") => Led::Off,
        Some(before) => before.into(),
    };
    annotate(&mut server.metadata, LED_BEFORE, None);
}
