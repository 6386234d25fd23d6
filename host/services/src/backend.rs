//! What the gate needs of the services beneath it, besides what a plugin can ask for.

use std::net::SocketAddr;

use async_trait::async_trait;
use bytes::Bytes;
use davit_contract::{Error, Write};
use jiff::Timestamp;

use crate::HostServices;

/// The moment at which an effect has done all its waiting, and is about to leave.
#[derive(Clone, Copy)]
pub struct Sending {
    pub now: Timestamp,
    /// The address that is dialled, for a request to a BMC or another server.
    pub address: Option<SocketAddr>,
}

/// Says whether an effect may still be sent.
pub type SendCheck = Box<dyn Fn(Sending) -> Result<(), Error> + Send + Sync>;

/// The services beneath the gate. The defaults suit those in which nothing waits and nothing is stored.
#[async_trait]
pub trait Backend: HostServices {
    /// Has the next effect pass `check` just before each attempt to send it.
    fn check_next_effect(&mut self, _check: SendCheck) {}

    /// Returns what follows a `generateName`: five characters of the API server's alphabet, which spells no words.
    fn name_suffix(&mut self) -> String {
        const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
        let mut bytes = [0; 5];
        self.fill_random(&mut bytes);
        bytes.iter().map(|byte| char::from(ALPHABET[usize::from(*byte) % ALPHABET.len()])).collect()
    }

    /// Returns the object as the API server would store it after this write, or `None` if it cannot be asked.
    async fn preview(&mut self, _write: &Write) -> Result<Option<Bytes>, Error> {
        Ok(None)
    }
}
