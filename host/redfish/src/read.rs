//! Reads a resource, from the cache if that has a recent enough reply.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use davit_address::Link;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    cache::{ClientCache, Freshness},
    device::Device,
    error::{Error, RequestError},
    lru::StampedReply,
    request::Request,
    session::Session,
};

type ResourceLock = tokio::sync::Mutex<()>;

/// Reads for one client. Concurrent reads of one resource share a request.
pub(crate) struct Reader {
    pub session: Arc<Session>,
    pub cache: Arc<ClientCache>,
    pub device: Arc<Device>,
    /// A lock for each resource that is being read. Callers that wait for the lock then find the reply in the cache.
    locks: Mutex<HashMap<Link, Weak<ResourceLock>>>,
}

impl Reader {
    pub fn new(session: Arc<Session>, cache: Arc<ClientCache>, device: Arc<Device>) -> Self {
        Self { session, cache, device, locks: Mutex::default() }
    }

    pub async fn read(&self, link: &Link, freshness: Freshness) -> Result<StampedReply, Error> {
        if let Some(cached) = self.cache.get(link, freshness) {
            return Ok(cached);
        }
        let _guard = self.device.queue(self.lock_for(link).lock_owned()).await?;
        if let Some(cached) = self.cache.get(link, freshness) {
            return Ok(cached);
        }
        let (started, epoch) = (Instant::now(), self.cache.device().epoch());
        // The future is boxed, because otherwise every sleeping poll would reserve room for a whole request's state.
        let outcome = Box::pin(self.session.send(&Request::get(link.clone()))).await;
        let outcome = outcome.map(|response| StampedReply { reply: response.into_reply(), started, epoch });
        match &outcome {
            Ok(stamped) if is_cacheable(stamped.reply.status) => self.cache.insert(link, stamped.clone()),
            _ => self.cache.remove(link),
        }
        outcome.map_err(RequestError::into_read_error)
    }

    fn lock_for(&self, link: &Link) -> Arc<ResourceLock> {
        let mut locks = self.locks.lock();
        locks.retain(|_, lock| lock.strong_count() > 0);
        locks.get(link).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lock = Arc::default();
            locks.insert(link.clone(), Arc::downgrade(&lock));
            lock
        })
    }
}

/// Whether a status describes the resource or its absence. Work in progress and failures are not cached.
fn is_cacheable(status: u16) -> bool {
    matches!(status, 200 | 403 | 404)
}
