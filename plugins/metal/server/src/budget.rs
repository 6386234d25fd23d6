//! Counts the power commands that one wish has cost, so that nothing reboots a machine for ever.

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

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    wish: String,
    since: Timestamp,
    pub starts: u32,
    /// Since the last start.
    pub stops: u32,
    /// Operations without a token.
    pub operations: u32,
}

impl Record for Spent {
    const ANNOTATION: &str = "davit.dev/power-spent";
}

impl Spent {
    /// What the Server's present wish has cost within the window.
    pub fn current(server: &Server, now: Timestamp) -> Self {
        let wish = wish(server);
        let recorded = Self::of(server).filter(|spent| spent.wish == wish && spent.refills_in(now).is_some());
        recorded.unwrap_or(Self { wish, since: now, ..Self::default() })
    }

    /// Whether an earlier wish has spent its budget. A new wish that sends nothing would leave that record in place.
    pub fn is_left_over(server: &Server, settings: &Settings) -> bool {
        Self::of(server).is_some_and(|it| it.wish != wish(server) && !settings.allows(it.starts.max(it.stops)))
    }

    pub fn refills_in(&self, now: Timestamp) -> Option<Duration> {
        remaining(self.since, WINDOW, now)
    }

    /// How many commands like this one have been sent. `None` for the cut of power that completes a shutdown.
    /// A power-on that seems to have done nothing counts, since the machine may have crashed between two polls.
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

    /// The boot that an operation leads to was asked for, and so is no repetition.
    pub fn after_operation(self, has_token: bool) -> Self {
        Self { starts: 0, stops: 0, operations: self.operations + u32::from(!has_token), ..self }
    }

    pub fn advice(what: &str) -> String {
        format!(
            "{what}, which has spent --power-budget; to go on, annotate the Server with {}={RETRY}",
            names::OPERATION
        )
    }
}

/// Who wants what of the machine.
fn wish(server: &Server) -> String {
    let power = &server.spec.power;
    match (&server.status.state, &server.spec.server_maintenance_ref, tenancy::tenant(server)) {
        (_, Some(maintenance), _) => format!("maintenance {} {power}", maintenance.uid.as_deref().unwrap_or_default()),
        (_, None, Some(claim)) => format!("claim {} {power}", qualified_name(claim)),
        (ServerState::Initial | ServerState::Discovery, ..) => "discovery".into(),
        _ => "free".into(),
    }
}
