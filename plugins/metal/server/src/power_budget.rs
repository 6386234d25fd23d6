//! Counts power commands against `--power-budget`, so that nothing reboots a machine for ever.

use std::time::Duration;

use davit_sdk::{Timestamp, runtime::remaining};
use metal_api::{
    Server, ServerState, names,
    operation::RETRY,
    record::Record,
    tenancy::{self, qualified_name},
};
use metal_machine::PowerCommand;
use serde::{Deserialize, Serialize};

use crate::{records::PowerChange, settings::Settings};

const WINDOW: Duration = Duration::from_secs(24 * 3600);

/// An annotation that counts what a Server has used of its budget since `since`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct BudgetUsage {
    #[serde(rename = "wish")]
    desired_state: String,
    since: Timestamp,
    pub starts: u32,
    /// Shutdowns and repeated forced power-offs since the last start.
    pub stops: u32,
    /// Operations that were requested without a token.
    pub operations: u32,
}

impl Record for BudgetUsage {
    const ANNOTATION: &str = "davit.dev/power-spent";
}

impl BudgetUsage {
    /// The usage for the Server's present desired state. It starts at zero when that changes or the window ends.
    pub fn current(server: &Server, now: Timestamp) -> Self {
        let desired_state = desired_state(server);
        let recorded =
            Self::of(server).filter(|usage| usage.desired_state == desired_state && usage.refills_in(now).is_some());
        recorded.unwrap_or(Self { desired_state, since: now, ..Self::default() })
    }

    /// Whether the record shows an exhausted budget for an earlier desired state. A new desired state that sends no
    /// command would leave that record in place.
    pub fn is_left_over(server: &Server, settings: &Settings) -> bool {
        Self::of(server).is_some_and(|it| {
            it.desired_state != desired_state(server) && !settings.budget_allows(it.starts.max(it.stops))
        })
    }

    pub fn refills_in(&self, now: Timestamp) -> Option<Duration> {
        remaining(self.since, WINDOW, now)
    }

    /// How many commands like this one have been sent. `None` for the forced power-off that completes a shutdown. A
    /// power-on that seems to have done nothing counts, since the machine may have crashed between two polls.
    pub fn used_for(&self, change: PowerChange) -> Option<u32> {
        match (change.command, change.is_repeat) {
            (PowerCommand::ForceOff, false) => None,
            (PowerCommand::On, _) => Some(self.starts),
            (PowerCommand::Shutdown | PowerCommand::ForceOff, _) => Some(self.stops),
        }
    }

    pub fn after(self, change: PowerChange) -> Self {
        match self.used_for(change) {
            None => self,
            Some(used) if change.command == PowerCommand::On => Self { starts: used + 1, stops: 0, ..self },
            Some(used) => Self { stops: used + 1, ..self },
        }
    }

    /// Counts an operation, and resets the starts and stops, since the boot that follows was explicitly requested.
    pub fn after_operation(self, has_token: bool) -> Self {
        Self { starts: 0, stops: 0, operations: self.operations + u32::from(!has_token), ..self }
    }

    pub fn exhausted_message(what: &str) -> String {
        format!(
            "{what}, which has spent --power-budget; to go on, annotate the Server with {}={RETRY}",
            names::OPERATION
        )
    }
}

/// Identifies the holder and the power that it wants. The text is stored, and a change in it refills the budget.
fn desired_state(server: &Server) -> String {
    let power = &server.spec.power;
    match (&server.status.state, &server.spec.server_maintenance_ref, tenancy::tenant(server)) {
        (_, Some(maintenance), _) => {
            format!("maintenance {} {power}", maintenance.uid.as_deref().unwrap_or(maintenance.name()))
        }
        (_, None, Some(claim)) => format!("claim {} {power}", qualified_name(claim)),
        (ServerState::Initial | ServerState::Discovery, ..) => "discovery".into(),
        _ => "free".into(),
    }
}
