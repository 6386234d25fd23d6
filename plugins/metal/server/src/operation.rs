//! The reset that a user asks for by annotation. It is sent at most once.

use davit_sdk::{Condition, ErrorKind, Result, Stored, event, runtime};
use metal_api::{Server, names};
use metal_machine::{Machine, System};

/// Written before the reset is sent, and removed after the request has been.
const INTENT: &str = "ResetSent";

fn requested(server: &Server) -> Option<&str> {
    let metadata = &server.metadata;
    let is_done = metadata
        .annotation(names::OPERATION_TOKEN)
        .is_some_and(|token| metadata.annotation(names::OPERATION_DONE) == Some(token));
    metadata.annotation(names::OPERATION).filter(|_| !is_done)
}

pub fn is_requested(server: &Server) -> bool {
    requested(server).is_some()
}

/// Returns whether a reset was tried.
pub fn carry_out(server: &mut Stored<Server>, machine: &Machine, system: &System) -> Result<bool> {
    let Some(reset_type) = requested(server).map(str::to_owned) else {
        return server.update(forget_intent).map(|()| false);
    };
    let uncertain = |cause: &str| {
        ("OperationUncertain", format!("the reset {reset_type:?} may not have happened, and is not repeated: {cause}"))
    };
    let warning = if server.status.conditions.get(INTENT).is_some() {
        Some(uncertain("the pass that sent it was interrupted"))
    } else {
        let intent = Condition::new(INTENT, true, "Requested", &reset_type, runtime::now());
        server.update(|server| server.status.conditions.set(intent))?;
        match machine.reset(system, &[&reset_type]) {
            Ok(()) => None,
            Err(error) if matches!(error.kind, ErrorKind::Invalid | ErrorKind::NotFound) => {
                Some(("UnsupportedOperation", error.message))
            }
            // A BMC that answers with a server error may have acted all the same.
            Err(error) if error.kind == ErrorKind::OutcomeUnknown || error.reason == davit_sdk::redfish::REFUSED => {
                Some(uncertain(&error.message))
            }
            Err(unsent) => return server.update(forget_intent).and(Err(unsent)),
        }
    };
    if let Some((reason, message)) = warning {
        event::warn(&**server, reason, &message);
    }
    server.update(|server| {
        let annotations = &mut server.metadata.annotations;
        match annotations.get(names::OPERATION_TOKEN).cloned() {
            // Left in place, the request is no drift for a GitOps tool to correct.
            Some(token) => annotations.insert(names::OPERATION_DONE.into(), token),
            None => annotations.remove(names::OPERATION),
        };
        forget_intent(server);
    })?;
    Ok(true)
}

fn forget_intent(server: &mut Server) {
    server.status.conditions.remove(INTENT);
}
