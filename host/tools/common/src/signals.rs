use std::io;

use futures::future::select_all;
use tokio::signal::unix::{SignalKind, signal};

/// Completes on SIGINT or SIGTERM. They are caught from this call on.
pub fn interrupted() -> io::Result<impl Future<Output = ()>> {
    any_of(&[SignalKind::interrupt(), SignalKind::terminate()])
}

/// Completes on any of these signals. They are caught from this call on.
pub fn any_of(kinds: &[SignalKind]) -> io::Result<impl Future<Output = ()> + use<>> {
    let mut signals = kinds.iter().map(|kind| signal(*kind)).collect::<io::Result<Vec<_>>>()?;
    Ok(async move {
        select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    })
}
