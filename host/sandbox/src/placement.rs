//! Chooses the engine for each of a plugin's calls, and maps the plugin's code only once a call needs it.

use std::sync::{Arc, OnceLock};

use davit_contract::Manifest;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{
    LoadError,
    code_file::Code,
    pool::{self, InstancePool},
    runtime::{Linked, Runtime},
};

/// The engines that all plugins share.
pub struct Engines {
    pub usual: Runtime,
    pub pool: Option<InstancePool>,
}

pub struct Placement {
    engines: Arc<Engines>,
    code: Code,
    usual: OnceLock<Arc<Linked>>,
    /// `None` inside if the component does not suit the pool, as when its tables are too large.
    pooled: OnceLock<Option<Arc<Linked>>>,
    /// A permit for each of the plugin's calls that may be in the pool.
    slots: Semaphore,
}

/// Where one call runs. It must outlive the call's store.
pub struct Place<'a> {
    pub linked: Arc<Linked>,
    _slots: Option<[SemaphorePermit<'a>; 2]>,
}

impl From<Arc<Linked>> for Place<'_> {
    fn from(linked: Arc<Linked>) -> Self {
        Self { linked, _slots: None }
    }
}

impl Placement {
    pub fn new(engines: Arc<Engines>, code: Code) -> Self {
        Self { engines, code, usual: OnceLock::new(), pooled: OnceLock::new(), slots: Semaphore::new(0) }
    }

    pub fn allow_slots(&self, manifest: &Manifest) {
        self.slots.add_permits(pool::slots_for(manifest, &self.code));
    }

    /// Returns a place that leaves nothing mapped, so that a plugin that is only set up and then idle takes no memory.
    pub fn transient(&self) -> Result<Place<'_>, LoadError> {
        Ok(Arc::new(self.engines.usual.link(&self.code)?).into())
    }

    /// Returns a place in the pool if one is free, and else outside it. No call waits for a slot.
    pub fn lasting(&self) -> Result<Place<'_>, LoadError> {
        if let Some(place) = self.in_pool() {
            return Ok(place);
        }
        let linked = match self.usual.get() {
            Some(linked) => linked.clone(),
            None => self.transient().map(|place| self.usual.get_or_init(|| place.linked).clone())?,
        };
        Ok(linked.into())
    }

    fn in_pool(&self) -> Option<Place<'_>> {
        let pool = self.engines.pool.as_ref()?;
        let slots = [self.slots.try_acquire().ok()?, pool.slots.try_acquire().ok()?];
        let linked = self.pooled.get_or_init(|| pool.runtime.link(&self.code).ok().map(Arc::new)).clone()?;
        Some(Place { linked, _slots: Some(slots) })
    }
}
