//! Futures that complete when the process receives a signal.

use std::io;

use futures::future::select_all;
use tokio::signal::unix::{SignalKind, signal};

/// Returns a future that completes on SIGINT or SIGTERM. The handlers are installed at once, before it is polled.
pub fn interrupted() -> io::Result<impl Future<Output = ()>> {
    any_of(&[SignalKind::interrupt(), SignalKind::terminate()])
}

/// Returns a future that completes on any of these signals. The handlers are installed at once, before it is polled.
pub fn any_of(kinds: &[SignalKind]) -> io::Result<impl Future<Output = ()> + use<>> {
    let mut signals = kinds.iter().map(|kind| signal(*kind)).collect::<io::Result<Vec<_>>>()?;
    Ok(async move {
        select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    })
}
