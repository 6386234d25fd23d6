//! What one pass remembers for the next. It is kept in conditions and annotations, which every CRD version stores.

use davit_sdk::{Condition, Conditions, Timestamp};
use metal_api::{
    NetworkInterface,
    record::{ConditionValues, Record},
};
use metal_machine::PowerCommand;
use serde::{Deserialize, Serialize};

const POWER_CHANGE: &str = "PowerChange";
const MOVING: &str = "PowerInTransition";
const DISCOVERY: &str = "Discovering";
const HOLDER_MISSING: &str = "HolderMissing";
pub const POWERING_ON: &str = "PoweringOn";
pub const INVENTORY_PARTIAL: &str = "InventoryPartial";

const COMMANDS: [(PowerCommand, &str); 3] = [
    (PowerCommand::On, "PoweringOn"),
    (PowerCommand::Shutdown, "ShuttingDown"),
    (PowerCommand::ForceOff, "ForcingOff"),
];

/// What discovery found, which the BMC cannot tell again. With it, a Server that has lost its status needs no boot.
#[derive(Serialize, Deserialize)]
pub struct Discovered(pub Vec<NetworkInterface>);

impl Record for Discovered {
    const ANNOTATION: &str = "davit.dev/discovered";
}

/// A power command that was sent and that has not taken effect yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PowerChange {
    pub command: PowerCommand,
    pub sent: Timestamp,
    /// An earlier one ran out of time.
    pub is_repeat: bool,
}

/// An attempt at discovery. It starts once the boot configuration is ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attempt {
    pub started: Timestamp,
    /// Whether the machine has been switched on for this attempt.
    pub we_powered_on: bool,
}

/// Something in the spec that is written to the BMC once, and may show only much later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adjustment {
    BootOrder,
    Led,
}

impl Adjustment {
    pub const ALL: [Self; 2] = [Self::BootOrder, Self::Led];

    fn condition(self) -> &'static str {
        match self {
            Self::BootOrder => "BootOrderPending",
            Self::Led => "IndicatorLEDPending",
        }
    }
}

/// What became of writing the value that is wanted now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    Accepted,
    Refused(Timestamp),
}

pub trait Records {
    fn power_change(&self) -> Option<PowerChange>;
    fn set_power_change(&mut self, change: Option<PowerChange>);
    fn moving_since(&self) -> Option<Timestamp>;
    fn set_moving_since(&mut self, since: Option<Timestamp>);
    fn attempt(&self) -> Option<Attempt>;
    fn set_attempt(&mut self, attempt: Option<Attempt>);
    fn holder_missing_since(&self) -> Option<Timestamp>;
    fn set_holder_missing(&mut self, since: Option<Timestamp>);
    fn written(&self, adjustment: Adjustment, wanted: &str) -> Option<Written>;
    fn set_written(&mut self, adjustment: Adjustment, wanted: &str, refusal: Option<&str>, now: Timestamp);
    fn clear_written(&mut self, adjustment: Adjustment);
}

fn replace(conditions: &mut Conditions, r#type: &str, record: Option<(&str, &str, Timestamp)>) {
    match record {
        Some((reason, message, time)) => conditions.restart(Condition::new(r#type, true, reason, message, time)),
        None => conditions.remove(r#type),
    }
}

/// Identifies a value however long it is.
fn fingerprint(wanted: &str) -> String {
    format!("Request {:016x}", davit_sdk::stable_hash(wanted))
}

impl Records for Conditions {
    fn power_change(&self) -> Option<PowerChange> {
        let record = self.get(POWER_CHANGE)?;
        let (command, _) = COMMANDS.into_iter().find(|(_, reason)| record.reason.starts_with(reason))?;
        Some(PowerChange { command, sent: record.last_transition_time, is_repeat: record.reason.ends_with("Again") })
    }

    fn set_power_change(&mut self, change: Option<PowerChange>) {
        let reason = change.and_then(|change| {
            let (_, reason) = COMMANDS.into_iter().find(|(command, _)| *command == change.command)?;
            Some((format!("{reason}{}", if change.is_repeat { "Again" } else { "" }), change.sent))
        });
        replace(self, POWER_CHANGE, reason.as_ref().map(|(reason, sent)| (&**reason, "The command was sent", *sent)));
    }

    fn moving_since(&self) -> Option<Timestamp> {
        self.get(MOVING).map(|record| record.last_transition_time)
    }

    fn set_moving_since(&mut self, since: Option<Timestamp>) {
        replace(self, MOVING, since.map(|since| ("Reported", "The BMC reports neither On nor Off", since)));
    }

    fn attempt(&self) -> Option<Attempt> {
        self.get(DISCOVERY)
            .map(|record| Attempt { started: record.last_transition_time, we_powered_on: record.reason == "PoweredOn" })
    }

    fn set_attempt(&mut self, attempt: Option<Attempt>) {
        let reason = |attempt: Attempt| if attempt.we_powered_on { "PoweredOn" } else { "Started" };
        replace(
            self,
            DISCOVERY,
            attempt.map(|attempt| (reason(attempt), "The discovery timeout counts from here", attempt.started)),
        );
    }

    fn holder_missing_since(&self) -> Option<Timestamp> {
        self.get(HOLDER_MISSING).map(|record| record.last_transition_time)
    }

    fn set_holder_missing(&mut self, since: Option<Timestamp>) {
        replace(self, HOLDER_MISSING, since.map(|since| ("NotFound", "The grace period counts from here", since)));
    }

    fn written(&self, adjustment: Adjustment, wanted: &str) -> Option<Written> {
        self.value(adjustment.condition()).filter(|value| value.starts_with(&fingerprint(wanted)))?;
        let record = self.get(adjustment.condition())?;
        Some(if record.reason == "Refused" { Written::Refused(record.last_transition_time) } else { Written::Accepted })
    }

    fn set_written(&mut self, adjustment: Adjustment, wanted: &str, refusal: Option<&str>, now: Timestamp) {
        let (reason, outcome) =
            refusal.map_or(("Accepted", "the BMC does not show it yet"), |refusal| ("Refused", refusal));
        replace(self, adjustment.condition(), Some((reason, outcome, now)));
        self.set_value(adjustment.condition(), &fingerprint(wanted));
    }

    fn clear_written(&mut self, adjustment: Adjustment) {
        self.remove_with_value(adjustment.condition());
    }
}
