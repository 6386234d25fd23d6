//! Reads a resource, from the cache if that has a recent enough reply.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use davit_address::Link;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    body,
    cache::{ClientCache, Freshness},
    device::Device,
    error::{Error, RequestError},
    lru::StampedReply,
    request::Request,
    response::Reply,
    session::Session,
};

const LARGE_REPLY_BYTES: usize = 64 << 10;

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
            return self.charged(cached);
        }
        let _guard = self.device.queue(self.lock_for(link).lock_owned()).await?;
        if let Some(cached) = self.cache.get(link, freshness) {
            return self.charged(cached);
        }
        let (started, epoch) = (Instant::now(), self.cache.device().epoch());
        // The future is boxed, because otherwise every sleeping poll would reserve room for a whole request's state.
        let outcome = Box::pin(self.session.send(&Request::get(link.clone()))).await;
        let outcome = outcome.map(|response| StampedReply { reply: response.into_reply(), started, epoch });
        match &outcome {
            Ok(stamped) if is_cacheable(stamped.reply.status) => {
                // The cache has a limit of its own, so its copy has no charge.
                let reply = Reply { body: Bytes::copy_from_slice(&stamped.reply.body), ..stamped.reply.clone() };
                self.cache.insert(link, StampedReply { reply, ..*stamped });
            }
            _ => self.cache.remove(link),
        }
        outcome.map_err(RequestError::into_read_error)
    }

    /// Charges a large reply from the cache like one from the network, since its reader parses it again.
    fn charged(&self, mut cached: StampedReply) -> Result<StampedReply, Error> {
        let Device { config, memory, origin, .. } = &*self.device;
        if cached.reply.body.len() > LARGE_REPLY_BYTES {
            let charged = body::charge_for_parsing(cached.reply.body, config, memory.charge());
            cached.reply.body = charged.map_err(|error| error.into_error(origin))?;
        }
        Ok(cached)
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
