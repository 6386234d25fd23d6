//! Wakes one waiting claim when a Server becomes free, so that not every unbound claim is reconciled.

use std::time::Duration;

use davit_sdk::{Cause, Next, Resource, Result, cache, runtime, stable_hash};
use metal_api::{Server, ServerClaim, names};

use crate::{SERVER_NAME, candidate, decide, review};

/// The woken claim may bind another Server, so a claim is woken once more after this delay. A claim that twice does not
/// bind is blocked by something else, such as a Policy, and is woken when that ends.
const WAKE_AGAIN: Duration = Duration::from_secs(1);

pub fn reconcile(name: &str, cause: Cause) -> Result<Next> {
    // At startup every claim is reconciled anyway.
    if cause == Cause::Start {
        return Ok(Next::Done);
    }
    review::request()?;
    let Some(server) = cache::get::<Server>(None, name)? else { return Ok(Next::Done) };
    if candidate::unavailability(&server)?.is_some() {
        return Ok(Next::Done);
    }
    let seed = stable_hash(&format!("{name} {}", runtime::now().as_millisecond()));
    let wants_it = |claim: &ServerClaim| {
        // The index cannot tell a claim that names no Server from one that names "".
        Ok(claim.spec.server_name() != Some("")
            && !claim.metadata.is_deleting()
            && !names::is_ignored(claim)
            && decide::invalid_power(claim).is_none()
            && candidate::mismatch(&server, claim).is_none())
    };
    for named in [name, ""] {
        if let Some(claim) = cache::search::<ServerClaim>().field(SERVER_NAME, named).first_from(seed, wants_it)? {
            runtime::wake(&claim.key());
            return Ok(if cause == Cause::Timer { Next::Done } else { Next::After(WAKE_AGAIN) });
        }
    }
    Ok(Next::Done)
}
