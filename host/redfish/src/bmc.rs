//! The caller's handle on one BMC.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use crate::{
    cache::Freshness,
    error::Error,
    members,
    poll::{Poller, Subscriber, Subscription},
    read::Reader,
    request::Write,
    response::Reply,
    session::Session,
    ssh::{self, Command, Ran},
    target::Credentials,
    write::Writer,
};

/// One BMC, used with one set of credentials.
///
/// A `path` may be any link as a BMC writes it. Only its path and query are used.
#[derive(Clone)]
pub struct Bmc {
    reader: Arc<Reader>,
    poller: Arc<Poller>,
}

impl Bmc {
    pub(crate) fn new(reader: Reader, poller: Poller) -> Self {
        Self { reader: Arc::new(reader), poller: Arc::new(poller) }
    }

    pub(crate) fn session(&self) -> &Arc<Session> {
        &self.reader.session
    }

    /// Whether anything but this handle uses the client. Other handles and running polls share the reader, and logins
    /// and logouts in the background share the session.
    pub(crate) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.reader) > 1 || Arc::strong_count(self.session()) > 1
    }

    /// Reads a resource, or reuses a cached reply that is younger than `max_age` and has not been invalidated.
    ///
    /// With [`Duration::ZERO`] the reply is to a request that started after this call began.
    pub async fn get(&self, path: &str, max_age: Duration) -> Result<Reply, Error> {
        Ok(self.reader.read(&path.parse()?, Freshness::within(max_age)).await?.reply)
    }

    /// Reads the service root without logging in, to see whether the server speaks Redfish.
    pub async fn root(&self) -> Result<Reply, Error> {
        Ok(self.session().read_root().await?.into_reply())
    }

    /// Reads every member of a collection.
    ///
    /// On success the body is `{"members": [resource, ..], "failed": ["link", ..]}`, in collection
    /// order. If the collection itself returns an error status, that is the reply.
    pub async fn members(&self, path: &str, max_age: Duration) -> Result<Reply, Error> {
        Box::pin(members::read(&self.reader, &path.parse()?, Freshness::within(max_age))).await
    }

    /// Sends a write, repeating it only after a response that proves it had no effect.
    ///
    /// `may_send` is asked before every attempt, once the queueing is over and the connection is
    /// open, with the address that was dialled. Dropping the future abandons the write with its outcome unknown.
    pub async fn send(
        &self,
        write: Write,
        may_send: impl Fn(SocketAddr) -> bool + Send + Sync,
    ) -> Result<Reply, Error> {
        let writer = Writer { session: self.session(), cache: self.reader.cache.device() };
        Box::pin(writer.write(write, &may_send)).await
    }

    /// Has a secret that is about to be sent redacted from this client's replies.
    pub fn keep_secret(&self, secret: &str) {
        self.session().recent_secrets.add(secret);
    }

    /// Notes that the BMC has accepted a write with this secret. If that was a password, it may log in now, though it was
    /// rejected before.
    pub fn note_accepted(&self, secret: &str) {
        self.session()
            .http
            .device
            .logins
            .lock()
            .allow_again(&Credentials { username: String::new(), password: secret.into() });
    }

    /// Runs a command over SSH. `may_send` is asked once the login has succeeded.
    pub async fn run(
        &self,
        command: &Command,
        may_send: impl Fn(SocketAddr) -> bool + Send + Sync,
    ) -> Result<Ran, Error> {
        let ran = Box::pin(ssh::run(&self.session().http, command, &may_send)).await;
        self.reader.cache.device().invalidate();
        ran
    }

    /// Polls every watched resource soon, and returns whether there is any.
    pub(crate) fn refresh(&self) -> bool {
        self.poller.refresh()
    }

    /// Polls a resource, and calls `on_change` when it first differs from `seen` and on each change
    /// after that.
    ///
    /// A change is a new status, a new value at one of the JSON pointers in `fields`, or the BMC stopping or resuming
    /// to respond. If `fields` is empty, the whole body is compared. `on_change` must not block.
    ///
    /// # Panics
    /// Panics if called outside a Tokio runtime.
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
                let fields = self.poller.field_lists.share(fields);
                let subscriber = Subscriber::new(interval, fields, seen, Box::new(on_change));
                self.poller.subscribe(&self.reader, link, subscriber)
            }
            Err(error) => {
                tracing::warn!(bmc = %self.session().origin(), %error, "not polling an invalid path");
                Subscription::inert()
            }
        }
    }
}

impl fmt::Debug for Bmc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bmc({})", self.session().origin())
    }
}
