//! Gives each namespace a block of UIDs and an SELinux label that no other namespace has.
//!
//! A block is first reserved in the RangeAllocation `scc-uid`, and only then written to its namespace. A failure in
//! between wastes the block until the next repair, but never gives it to two namespaces.

mod allocate;
mod allocations;
mod namespace;
mod pool;
mod repair;

use davit_sdk::{
    Cause, Controller, Keys, Manifest, Next, ObjectRef, ObjectRule, Plugin, Resource, Result, Trigger, Verb, Watch,
    event, runtime,
};
use openshift_api::RangeAllocation;

use crate::{
    allocations::Allocations,
    namespace::{Namespace, UID_RANGE_FIELD},
    pool::{Pool, Settings},
};

// The keys of one serial controller, so that a repair never sees an allocation half done.
const ALLOCATE: &str = "allocate";
const REPAIR: &str = "repair";
const VERIFY: &str = "verify";

pub struct NamespaceSecurity;

davit_sdk::export!(NamespaceSecurity);

impl Plugin for NamespaceSecurity {
    type Settings = Settings;

    fn manifest() -> Manifest {
        let controller = Controller::standing(RangeAllocation::KIND, [REPAIR, VERIFY, ALLOCATE])
            .serial()
            .trigger(Trigger::new(Namespace::KIND, Keys::Named(ALLOCATE.into())).on_fields([UID_RANGE_FIELD]))
            .trigger(Trigger::new(RangeAllocation::KIND, Keys::Named(VERIFY.into())));
        Manifest {
            settings: Settings::declared(),
            objects: vec![
                ObjectRule::new(Namespace::KIND, [Verb::Read, Verb::Patch]),
                ObjectRule::new(RangeAllocation::KIND, [Verb::Read, Verb::Create, Verb::Patch]),
                event::permission(),
            ],
            watches: vec![Watch::new(Namespace::KIND).index([UID_RANGE_FIELD]), Watch::new(RangeAllocation::KIND)],
            controllers: vec![controller],
            off_by_default: true,
            ..davit_sdk::manifest!()
        }
    }

    fn check(settings: &Settings) -> Result<(), String> {
        Pool::new(settings).map(drop).map_err(|error| error.message)
    }

    fn reconcile(key: &ObjectRef, cause: Cause) -> Result<Next> {
        let pool = Pool::new(&runtime::settings()?)?;
        match (key.name.as_str(), cause) {
            (REPAIR, _) => repair::periodically(&pool, cause),
            // At startup the repair runs first, and it then wakes the allocation.
            (_, Cause::Start) => Ok(Next::Done),
            (VERIFY, _) => Allocations::load_or_rebuild(&pool).map(|_| Next::Done),
            _ => allocate::waiting_namespaces(&pool),
        }
    }
}

fn wake(key: &str) {
    runtime::wake(&RangeAllocation::KIND.named(key));
}
