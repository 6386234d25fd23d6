//! The annotation by which a user requests a one-time operation on a Server or a claim.

use davit_sdk::Metadata;

use crate::names;

/// Frees a Server whose claim or maintenance is missing.
pub const RELEASE: &str = "release";
/// Allows a running machine to be shut down and discovered.
pub const DISCOVER: &str = "discover";
/// Refills the power budget.
pub const RETRY: &str = "retry";
/// On a claim: boots its image afresh.
pub const REIMAGE: &str = "reimage";

/// The pending operation: one of this module's constants, `ignore`, or a Redfish reset type. `None` if there is none,
/// or if its token is marked done.
pub fn requested(metadata: &Metadata) -> Option<&str> {
    let token = metadata.annotation(names::OPERATION_TOKEN);
    let is_done = token.is_some() && metadata.annotation(names::OPERATION_DONE) == token;
    metadata.annotation(names::OPERATION).filter(|_| !is_done)
}

pub fn has_token(metadata: &Metadata) -> bool {
    metadata.annotation(names::OPERATION_TOKEN).is_some()
}

pub fn mark_done(metadata: &mut Metadata) {
    let annotations = &mut metadata.annotations;
    match annotations.get(names::OPERATION_TOKEN).cloned() {
        // The request stays in place, so that a GitOps tool sees no drift to correct.
        Some(token) => annotations.insert(names::OPERATION_DONE.into(), token),
        None => annotations.remove(names::OPERATION),
    };
}
