//! Whether an attempt that has failed may still be writing the flash.

use davit_sdk::{Condition, Conditions, Result, redfish::FRESH};
use metal_api::record::ConditionValues;

use super::{
    Attempt, Component, REPLACED, Updating,
    decide::{Phase, Trail},
    steps::{self, TRAIL_LOST, TRAIL_PATIENCE},
};
use crate::{
    Run,
    flow::SiteOf,
    hardware::task::{self, Outcome},
    journal::{Journal, Mark},
};

/// When the BMC accepted the image and named no task.
const OUT_OF_SIGHT: Mark = Mark("TaskUnnamed", "AcceptedWithoutTask");

/// Where the BMC cannot tell, the answer is yes for as long as an update may take.
pub fn is_possible<C: Component>(run: &mut Run<C::Spec>, site: Result<&SiteOf<Updating<C>>>) -> bool {
    let (status, records, limit) = (run.status.clone(), &C::RECORDS, run.settings.work_timeout);
    let is_recent = |mark| status.flow.conditions.is_recent(mark, limit);
    let answer = match Phase::of(&status, records) {
        Phase::Flashing(uri) if is_recent(records.issued) => site.and_then(|site| is_running::<C>(run, site, uri)),
        Phase::Untracked if is_recent(records.issued) => site.and_then(|site| is_unsettled::<C>(run, site)),
        Phase::Flashed | Phase::Restarted if is_recent(records.restarting) => {
            site.and_then(|site| is_unchanged::<C>(run, site))
        }
        _ => Ok(false),
    };
    answer.unwrap_or(true)
}

/// Keeps the time of the acceptance, whose own record a failure overwrites.
pub fn note_out_of_sight(journal: &mut Conditions, issued: Mark) {
    if let Some(accepted) = journal.get(issued.0).filter(|record| record.holds()).cloned() {
        journal.restart(Condition { r#type: OUT_OF_SIGHT.0.into(), reason: OUT_OF_SIGHT.1.into(), ..accepted });
    }
}

fn is_running<C: Component>(run: &mut Run<C::Spec>, site: &SiteOf<Updating<C>>, uri: &str) -> Result<bool> {
    match task::read(&site.bmc, uri)?.outcome {
        Outcome::Missing => is_unsettled::<C>(run, site),
        Outcome::Running => {
            run.journal().remove(TRAIL_LOST.0);
            Ok(true)
        }
        Outcome::Succeeded | Outcome::Failed(_) => Ok(!task::running_updates(&site.bmc)?.is_empty()),
    }
}

/// With no task to ask, silence proves nothing until a running flow would have given up too.
fn is_unsettled<C: Component>(run: &mut Run<C::Spec>, site: &SiteOf<Updating<C>>) -> Result<bool> {
    let (trail, limit) = (steps::trail::<C>(run, site)?, run.settings.work_timeout);
    let journal = run.journal();
    Ok(match trail {
        Trail::Flashed => false,
        Trail::Follow(_) | Trail::Busy => {
            journal.remove(TRAIL_LOST.0);
            true
        }
        Trail::Cold => {
            steps::note_trail_lost(journal);
            journal.is_recent(OUT_OF_SIGHT, limit) || journal.is_recent(TRAIL_LOST, TRAIL_PATIENCE)
        }
    })
}

/// Many machines write the image only as they start.
fn is_unchanged<C: Component>(run: &Run<C::Spec>, site: &SiteOf<Updating<C>>) -> Result<bool> {
    let (running, before) = (site.version(FRESH)?, run.conditions().value(REPLACED.0));
    Ok(running != Attempt::of::<C>(run).version && before.is_none_or(|before| before == running))
}
