//! The budget for repairs of drift. Something that keeps undoing a flow must not reboot a machine for ever.

use std::time::Duration;

use davit_sdk::{Condition, Conditions, runtime};
use metal_api::{Readiness, record::ConditionValues};

use super::{Flow, pass::Pass};
use crate::journal::{Journal, Mark};

/// Its value is the number of repairs, and its time that of the last one.
const REPAIRS: Mark = Mark("DriftRepairs", "Repaired");
/// A machine that has stayed as it should for this long starts with a fresh budget.
const MEMORY: Duration = Duration::from_secs(7 * 24 * 3600);
pub const BUDGET_SPENT: &str = "RepairBudgetSpent";

fn repairs(journal: &Conditions) -> u32 {
    let count = journal.value(REPAIRS.0).filter(|_| journal.is_recent(REPAIRS, MEMORY));
    count.and_then(|count| count.parse().ok()).unwrap_or(0)
}

/// Copies the count into the journal of the next attempt at the same goal.
pub fn carry_over(from: &Conditions, to: &mut Conditions) {
    if let Some(record) = from.get(REPAIRS.0) {
        to.restart(record.clone());
        to.set_value(REPAIRS.0, &repairs(from).to_string());
    }
}

pub fn refill(journal: &mut Conditions) {
    journal.remove_with_value(REPAIRS.0);
}

impl<F: Flow> Pass<F> {
    /// Starts a finished flow again, or fails it if that has been done too often.
    pub fn repair(&mut self) {
        self.run.start_over();
        let done = repairs(self.run.conditions());
        if done < self.run.settings.firmware_drift_repairs {
            let journal = self.run.journal();
            journal.restart(Condition::new(REPAIRS.0, true, REPAIRS.1, "drift was repaired", runtime::now()));
            journal.set_value(REPAIRS.0, &(done + 1).to_string());
        } else {
            let message = format!("the machine has drifted again after {done} repairs, so something is undoing them");
            self.fail(&Readiness::stuck(BUDGET_SPENT, message));
        }
    }
}
