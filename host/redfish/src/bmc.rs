//! The caller's handle on one BMC.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use crate::{Error, Subscription, cache::Freshness, client::Client, poll::Subscriber};

/// One BMC, used with one set of credentials.
///
/// A `path` may be any link as a BMC writes it. Only its path and query are used.
#[derive(Clone)]
pub struct Bmc {
    pub(crate) client: Arc<Client>,
}

/// A request that may change something.
#[derive(Clone)]
pub struct Write {
    pub method: Method,
    pub path: String,
    /// JSON, or empty.
    pub body: Bytes,
}

/// The method of a [`Write`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    Post,
    Patch,
    Put,
    Delete,
}

/// A resource's own answer, which may be a refusal such as 400, 403, 404, 409 or 500.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    pub status: u16,
    /// The path and query of the `Location` header.
    pub location: Option<String>,
    /// Decompressed, with passwords and tokens redacted.
    pub body: Bytes,
}

impl Bmc {
    /// Reads a resource, or reuses a reply younger than `max_age` that nothing has outdated.
    ///
    /// With [`Duration::ZERO`] the reply is to a request that started after this call began.
    pub async fn get(&self, path: &str, max_age: Duration) -> Result<Reply, Error> {
        Ok(self.client.read(&path.parse()?, Freshness::within(max_age)).await?.reply)
    }

    /// Reads the service root without logging in, to see whether Redfish is spoken there.
    pub async fn root(&self) -> Result<Reply, Error> {
        Ok(self.client.read_root().await?.into_reply())
    }

    /// Reads every member of a collection.
    ///
    /// On success the body is `{"members": [resource, ..], "failed": ["link", ..]}`, in collection
    /// order. If the collection itself refuses, the reply is that refusal.
    pub async fn members(&self, path: &str, max_age: Duration) -> Result<Reply, Error> {
        Box::pin(self.client.members(&path.parse()?, Freshness::within(max_age))).await
    }

    /// Sends a write, repeating it only after an answer that proves it had no effect.
    ///
    /// `may_send` is asked before every attempt, once the queueing is over and the connection is
    /// open. Dropping the future abandons the write with its outcome unknown.
    pub async fn send(&self, write: Write, may_send: impl Fn() -> bool + Send + Sync) -> Result<Reply, Error> {
        Box::pin(self.client.write(write, &may_send)).await
    }

    /// Polls a resource, and calls `on_change` when it first differs from `seen` and on each change
    /// after that.
    ///
    /// The status counts, as do `fields`, which are JSON pointers; with none, the whole body does.
    /// So does a BMC that stops or resumes answering. `on_change` must not block.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn watch(
        &self,
        path: &str,
        interval: Duration,
        fields: Vec<String>,
        seen: &Reply,
        on_change: impl Fn() + Send + Sync + 'static,
    ) -> Subscription {
        match path.parse() {
            Ok(link) => {
                let subscriber = Subscriber::new(interval, fields, seen, Box::new(on_change));
                Subscription::start(&self.client, link, subscriber)
            }
            Err(error) => {
                tracing::warn!(bmc = %self.client.origin(), %error, "not polling an invalid path");
                Subscription::inert()
            }
        }
    }
}

impl fmt::Debug for Bmc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bmc({})", self.client.origin())
    }
}

impl From<Method> for http::Method {
    fn from(method: Method) -> Self {
        match method {
            Method::Post => Self::POST,
            Method::Patch => Self::PATCH,
            Method::Put => Self::PUT,
            Method::Delete => Self::DELETE,
        }
    }
}
