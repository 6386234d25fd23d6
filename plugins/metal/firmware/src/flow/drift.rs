//! Limits how often drift is repaired, so that a machine whose settings keep reverting is not rebooted for ever.

use std::time::Duration;

use davit_sdk::{Condition, Conditions, runtime};
use metal_api::{Readiness, record::ConditionValues};

use super::{Flow, pass::Pass};
use crate::journal::{ConditionName, Journal};

/// The condition whose value is the number of repairs, and whose transition time is that of the last repair.
const REPAIRS: ConditionName = ConditionName("DriftRepairs", "Repaired");
/// The count of repairs returns to zero after this long without a repair.
const BUDGET_RESETS_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);
pub const BUDGET_SPENT: &str = "RepairBudgetSpent";

fn repairs(journal: &Conditions) -> u32 {
    let count = journal.value(REPAIRS.0).filter(|_| journal.is_recent(REPAIRS, BUDGET_RESETS_AFTER));
    count.and_then(|count| count.parse().ok()).unwrap_or(0)
}

/// Copies the count into the journal of the next attempt at the same goal.
pub fn carry_over(from: &Conditions, to: &mut Conditions) {
    if let Some(record) = from.get(REPAIRS.0) {
        to.restart(record.clone());
        to.set_value(REPAIRS.0, &repairs(from).to_string());
    }
}

pub fn reset_budget(journal: &mut Conditions) {
    journal.remove_with_value(REPAIRS.0);
}

impl<F: Flow> Pass<F> {
    /// Starts a finished flow again to repair drift, or fails it if the budget of repairs is spent.
    pub fn repair(&mut self) {
        self.scope.start_over();
        let done = repairs(self.scope.conditions());
        if done < self.scope.settings.firmware_drift_repairs {
            let journal = self.scope.journal();
            journal.restart(Condition::new(REPAIRS.0, true, REPAIRS.1, "drift was repaired", runtime::now()));
            journal.set_value(REPAIRS.0, &(done + 1).to_string());
        } else {
            let message =
                format!("the machine has drifted again after {done} repairs, so something keeps undoing the repairs");
            self.fail(&Readiness::stuck(BUDGET_SPENT, message));
        }
    }
}
