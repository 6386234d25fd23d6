//! The state that one reconcile keeps for the next, in conditions and annotations, which every CRD version stores.

use davit_sdk::{Condition, Conditions, Timestamp};
use metal_api::{
    NetworkInterface,
    record::{ConditionValues, Record},
};
use metal_machine::PowerCommand;
use serde::{Deserialize, Serialize};

const POWER_CHANGE: &str = "PowerChange";
const POWER_IN_TRANSITION: &str = "PowerInTransition";
const DISCOVERY: &str = "Discovering";
const HOLDER_MISSING: &str = "HolderMissing";
pub const POWERING_ON: &str = "PoweringOn";
/// True while metal-operator shuts down a machine whose claim it has seen deleted.
pub const WAITING_FOR_POWER_OFF: &str = "WaitingForPowerOff";
pub const INVENTORY_PARTIAL: &str = "InventoryPartial";

const COMMANDS: [(PowerCommand, &str); 3] = [
    (PowerCommand::On, "PoweringOn"),
    (PowerCommand::Shutdown, "ShuttingDown"),
    (PowerCommand::ForceOff, "ForcingOff"),
];

/// The interfaces that discovery found, which the BMC cannot report. With this annotation, a Server that has lost its
/// status needs no second discovery.
#[derive(Serialize, Deserialize)]
pub struct DiscoveredInterfaces(pub Vec<NetworkInterface>);

impl Record for DiscoveredInterfaces {
    const ANNOTATION: &str = "davit.dev/discovered";
}

/// A power command that was sent and that has not taken effect yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PowerChange {
    pub command: PowerCommand,
    pub sent: Timestamp,
    /// Whether this command repeats one that timed out.
    pub is_repeat: bool,
}

/// An attempt at discovery. It starts once the boot configuration is ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DiscoveryAttempt {
    pub started: Timestamp,
    /// Whether the machine has been switched on for this attempt.
    pub we_powered_on: bool,
}

/// A spec field that is written to the BMC once for each value, and that the BMC may show only much later.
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

/// The BMC's answer to the write of an [`Adjustment`]'s desired value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteOutcome {
    Accepted,
    Refused(Timestamp),
}

/// Typed access to the conditions in which a Server keeps its work in progress.
pub trait ServerConditions {
    fn power_change(&self) -> Option<PowerChange>;
    fn set_power_change(&mut self, change: Option<PowerChange>);
    fn in_transition_since(&self) -> Option<Timestamp>;
    fn set_in_transition_since(&mut self, since: Option<Timestamp>);
    fn discovery_attempt(&self) -> Option<DiscoveryAttempt>;
    fn set_discovery_attempt(&mut self, attempt: Option<DiscoveryAttempt>);
    fn holder_missing_since(&self) -> Option<Timestamp>;
    fn set_holder_missing(&mut self, since: Option<Timestamp>);
    fn write_outcome(&self, adjustment: Adjustment, wanted: &str) -> Option<WriteOutcome>;
    fn set_write_outcome(&mut self, adjustment: Adjustment, wanted: &str, refusal: Option<&str>, now: Timestamp);
    fn clear_write_outcome(&mut self, adjustment: Adjustment);
}

fn replace(conditions: &mut Conditions, r#type: &str, record: Option<(&str, &str, Timestamp)>) {
    match record {
        Some((reason, message, time)) => conditions.restart(Condition::new(r#type, true, reason, message, time)),
        None => conditions.remove(r#type),
    }
}

/// A fixed-length digest of a desired value, which may itself be too long for a condition.
fn fingerprint(wanted: &str) -> String {
    format!("Request {:016x}", davit_sdk::stable_hash(wanted))
}

impl ServerConditions for Conditions {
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
        replace(
            self,
            POWER_CHANGE,
            reason.as_ref().map(|(reason, sent)| (&**reason, "The power command was sent", *sent)),
        );
    }

    fn in_transition_since(&self) -> Option<Timestamp> {
        self.get(POWER_IN_TRANSITION).map(|record| record.last_transition_time)
    }

    fn set_in_transition_since(&mut self, since: Option<Timestamp>) {
        replace(
            self,
            POWER_IN_TRANSITION,
            since.map(|since| ("Reported", "The BMC reports neither On nor Off", since)),
        );
    }

    fn discovery_attempt(&self) -> Option<DiscoveryAttempt> {
        self.get(DISCOVERY).map(|record| DiscoveryAttempt {
            started: record.last_transition_time,
            we_powered_on: record.reason == "PoweredOn",
        })
    }

    fn set_discovery_attempt(&mut self, attempt: Option<DiscoveryAttempt>) {
        let reason = |attempt: DiscoveryAttempt| if attempt.we_powered_on { "PoweredOn" } else { "Started" };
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

    fn write_outcome(&self, adjustment: Adjustment, wanted: &str) -> Option<WriteOutcome> {
        self.value(adjustment.condition()).filter(|value| value.starts_with(&fingerprint(wanted)))?;
        let record = self.get(adjustment.condition())?;
        Some(if record.reason == "Refused" {
            WriteOutcome::Refused(record.last_transition_time)
        } else {
            WriteOutcome::Accepted
        })
    }

    fn set_write_outcome(&mut self, adjustment: Adjustment, wanted: &str, refusal: Option<&str>, now: Timestamp) {
        let (reason, outcome) =
            refusal.map_or(("Accepted", "the BMC does not show the new value yet"), |refusal| ("Refused", refusal));
        replace(self, adjustment.condition(), Some((reason, outcome, now)));
        self.set_value(adjustment.condition(), &fingerprint(wanted));
    }

    fn clear_write_outcome(&mut self, adjustment: Adjustment) {
        self.remove_with_value(adjustment.condition());
    }
}
