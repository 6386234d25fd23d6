//! Has the waiting claims look again, at most once a minute, and only if something has changed that could concern them.
//!
//! A Server that becomes free wakes a claim at once. This keeps the other claims' reasons true, and makes up for a wake
//! that was lost.

use std::time::Duration;

use davit_sdk::{
    Cause, Controller, Next, Resource, Result,
    cache::{self, Projection},
    runtime,
};
use metal_api::{ClaimPhase, ServerClaim, ServerReadinessRule};

pub const PHASE: &str = "/status/phase";
const FIRST_PAGE: &str = "0";
/// A call may make only so many requests, so each key stands for one page of claims.
const PAGE_SIZE: usize = 5000;
const MINUTE_MS: i64 = 60_000;

/// The keys name no object. Their kind only has to differ from the plugin's other controllers'.
pub fn controller() -> Controller {
    Controller::standing(ServerReadinessRule::KIND, [FIRST_PAGE])
}

/// Whether a claim that has found no Server can count on a review, or must look again by itself.
pub fn covers(claim: &ServerClaim) -> bool {
    // A claim that has lost its Server stays Bound. A readiness rule judges conditions, whose changes ask for no review.
    claim.status.phase == ClaimPhase::Unbound && cache::search::<ServerReadinessRule>().count().unwrap_or_default() == 0
}

/// Asks for a review after a change to a Server. A trigger would cost a call for each change even if no claim waits.
pub fn request() -> Result<()> {
    if cache::search::<ServerClaim>().field(PHASE, ClaimPhase::Unbound.as_str()).count()? > 0 {
        runtime::wake(&ServerReadinessRule::KIND.named(FIRST_PAGE));
    }
    Ok(())
}

pub fn reconcile(page: &str, cause: Cause) -> Result<Next> {
    // The wait ends at a full minute, so that further changes cannot put it off.
    if cause != Cause::Timer {
        let wait = MINUTE_MS - runtime::now().as_millisecond().rem_euclid(MINUTE_MS);
        return Ok(Next::After(Duration::from_millis(wait.unsigned_abs())));
    }
    let page: usize = page.parse().unwrap_or_default();
    let waiting =
        cache::rows(&Projection::new(ServerClaim::KIND, &[PHASE]).among(PHASE, [ClaimPhase::Unbound.as_str()]))?;
    for claim in waiting.iter().skip(page * PAGE_SIZE).take(PAGE_SIZE) {
        runtime::wake(&ServerClaim::KIND.object(claim.namespace.as_deref(), &claim.name));
    }
    if waiting.len() > (page + 1) * PAGE_SIZE {
        runtime::wake(&ServerReadinessRule::KIND.named(&(page + 1).to_string()));
    }
    Ok(Next::Done)
}
