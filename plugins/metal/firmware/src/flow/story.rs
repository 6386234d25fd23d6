//! Tells a flow's Server or BMC how the flow has ended, so that the machine's own history has it.

use davit_sdk::{Object, Resource, Result, Stored, cache, event};

use crate::{
    FlowSpec, Stage, Status,
    journal::{FAILURE, Journal, WRITTEN},
    status,
};

/// Writes the flow's status, and records an Event on its target if that ends an attempt.
pub fn write_status<S: FlowSpec>(flow: &mut Stored<Object<S>>, new: &S::Status) -> Result<()> {
    let former = flow.status.stage();
    status::write(flow, new)?;
    let name = flow.spec.target().filter(|_| new.stage() != former);
    let Some(target) = name.and_then(|name| cache::get::<S::Target>(None, name).ok()?) else { return Ok(()) };
    let (conditions, key) = (&new.flow().conditions, flow.key());
    match (new.stage(), conditions.get(FAILURE)) {
        (Stage::Finished, _) if conditions.is_true(WRITTEN) => {
            let version = flow.spec.update().map(|_| format!(" to {:?}", flow.spec.version())).unwrap_or_default();
            event::note(&*target, "FirmwareChanged", &format!("changed{version} by {key}"));
        }
        (Stage::Failed, Some(failure)) => {
            event::warn(&*target, "FirmwareFailed", &format!("{key} has failed: {}", failure.message));
        }
        _ => {}
    }
    Ok(())
}
