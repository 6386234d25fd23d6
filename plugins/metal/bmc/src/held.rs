//! Keeps on a BMC the list of its systems that are in use, so that a Server that is made again is not taken for free.

use std::time::Duration;

use davit_sdk::{Next, Resource, Result, Stored, cache, runtime};
use metal_api::{
    Bmc, Server, names,
    record::Record,
    tenancy::{self, HeldSystems},
};

use crate::BMC_NAME;

/// Lists the Server's system, or strikes it off. A Server that is gone changes nothing.
pub fn reconcile(name: &str) -> Result<Next> {
    let Some(server) = cache::get::<Server>(None, name)? else { return Ok(Next::Done) };
    let bmc = server.spec.bmc_ref.as_ref().map(|bmc| cache::get::<Bmc>(None, &bmc.name)).transpose()?.flatten();
    if let Some(mut bmc) = bmc.filter(|bmc| !bmc.metadata.is_deleting() && !names::is_ignored(&**bmc)) {
        let origin = HeldSystems::of(&*bmc).map_or(bmc.metadata.uid.clone(), |record| record.bmc);
        update(&mut bmc, origin)?;
    }
    Ok(Next::Done)
}

/// Brings the list up to date, as that of the BMC with this UID.
pub fn update(bmc: &mut Stored<Bmc>, uid: Option<String>) -> Result<()> {
    let mut record = HeldSystems { bmc: uid, ..HeldSystems::of(&**bmc).unwrap_or_default() };
    for server in cache::search::<Server>().field(BMC_NAME, bmc.name()).all()? {
        let Some(uri) = server.spec.system_uri() else { continue };
        if tenancy::is_in_use(&server) {
            record.held.insert(uri.into());
        } else {
            record.held.remove(uri);
        }
    }
    bmc.update(|bmc| record.store(&mut bmc.metadata))
}

fn is_restored(bmc: &Bmc) -> bool {
    HeldSystems::of(bmc).is_some_and(|record| record.bmc != bmc.metadata.uid)
}

/// How much longer a BMC that has come out of a backup waits for its Servers to follow.
pub fn restore_wait(bmc: &Bmc, grace: Duration) -> Option<Duration> {
    runtime::remaining(bmc.metadata.creation_timestamp.filter(|_| is_restored(bmc))?, grace, runtime::now())
}

/// The value of [`names::OWNER_UNKNOWN`] for a new Server of this system.
pub fn doubt(bmc: &Bmc, uri: &str) -> Option<&'static str> {
    let was_held = HeldSystems::of(bmc).is_some_and(|record| record.held.contains(uri));
    if was_held { Some("true") } else { is_restored(bmc).then_some(names::UNCHECKED) }
}
