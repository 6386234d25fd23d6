//! Lists on each BMC its systems that are in use, so that a recreated Server is not mistaken for a free one.

use std::time::Duration;

use davit_sdk::{Next, Resource, Result, Stored, cache, event, runtime};
use metal_api::{
    Bmc, Server, ServerState,
    bmc_reset::{self, FORCE_RESET},
    names, operation,
    record::Record,
    tenancy::{self, SystemsInUse},
};

use crate::BMC_NAME;

/// Updates the list on this Server's BMC. A Server that is gone changes nothing, so its system stays listed.
pub fn reconcile(name: &str) -> Result<Next> {
    let Some(server) = cache::get::<Server>(None, name)? else { return Ok(Next::Done) };
    let bmc = server.spec.bmc_ref.as_ref().map(|bmc| cache::get::<Bmc>(None, &bmc.name)).transpose()?.flatten();
    // The reconcile that has just created this Server is writing the first list, and a second write would only conflict.
    let is_new = server.status.state == ServerState::Unset && !tenancy::is_in_use(&server);
    let bmc = bmc.filter(|bmc| !is_new || SystemsInUse::of(&**bmc).is_some());
    if let Some(mut bmc) = bmc.filter(|bmc| !bmc.metadata.is_deleting() && !names::is_ignored(&**bmc)) {
        let origin = SystemsInUse::of(&*bmc).map_or(bmc.metadata.uid.clone(), |record| record.bmc);
        update(&mut bmc, origin)?;
    }
    Ok(Next::Done)
}

/// Updates the list from the BMC's Servers, and stamps it with `uid`. Another UID than the BMC's marks it as restored.
pub fn update(bmc: &mut Stored<Bmc>, uid: Option<String>) -> Result<()> {
    let mut record = SystemsInUse { bmc: uid, ..SystemsInUse::of(&**bmc).unwrap_or_default() };
    for server in cache::search::<Server>().strict().field(BMC_NAME, bmc.name()).all()? {
        let Some(uri) = server.spec.system_uri() else { continue };
        if tenancy::is_in_use(&server) {
            record.in_use.insert(uri.into());
        } else {
            record.in_use.remove(uri);
        }
    }
    // The first list marks the takeover, after which the request would count.
    let drops_request = bmc_reset::is_left_over(bmc);
    bmc.update(|bmc| {
        record.store(&mut bmc.metadata);
        if drops_request {
            operation::mark_done(&mut bmc.metadata);
        }
    })?;
    if drops_request {
        let message = format!(
            "{FORCE_RESET} was left from metal-operator and is not carried out; if it is still wanted, set it again"
        );
        event::warn(&**bmc, "OperationIgnored", &message);
    }
    Ok(())
}

fn is_restored(bmc: &Bmc) -> bool {
    SystemsInUse::of(bmc).is_some_and(|record| record.bmc != bmc.metadata.uid)
}

/// How much longer a BMC that was restored from a backup waits for its Servers to be restored too.
pub fn restore_wait(bmc: &Bmc, grace: Duration) -> Option<Duration> {
    runtime::remaining(bmc.metadata.creation_timestamp.filter(|_| is_restored(bmc))?, grace, runtime::now())
}

/// The value of [`names::OWNER_UNKNOWN`] for a new Server of this system.
pub fn owner_unknown_value(bmc: &Bmc, uri: &str) -> Option<&'static str> {
    let was_in_use = SystemsInUse::of(bmc).is_some_and(|record| record.in_use.contains(uri));
    if was_in_use { Some("true") } else { is_restored(bmc).then_some(names::UNCHECKED) }
}
