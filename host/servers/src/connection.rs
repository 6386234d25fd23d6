//! Serves one HTTP connection, for a bounded time.

use davit_contract::PEER_HEADER;
use std::{convert::Infallible, net::IpAddr, pin::pin, time::Duration};

use davit_budget::Account;
use http_body_util::Full;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::Mutex,
    time::{sleep, timeout},
};

use crate::message::{READ_TIMEOUT, Rejection, Request, RequestBody, Response, charge_for};

const MAX_HEADER_BYTES: usize = 32 * 1024;
/// A connection of this age takes no further request.
const LIFETIME: Duration = Duration::from_secs(60);
/// How long the client then has to take its last response.
const LAST_WRITE_TIMEOUT: Duration = Duration::from_secs(10);

pub async fn serve<F: Future<Output = Result<Response, Rejection>>>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: IpAddr,
    account: Account,
    handler: &impl Fn(Request) -> F,
) {
    let (account, handling) = (&account, &Mutex::new(()));
    let service = service_fn(|mut request: http::Request<Incoming>| {
        request.headers_mut().insert(PEER_HEADER, peer.to_string().try_into().expect("an address is plain text"));
        let response = handler(request.map(|incoming| RequestBody { incoming, account: account.clone() }));
        async move {
            let _handling = handling.lock().await;
            let response = response.await.and_then(|response| charged(response, account));
            Ok::<_, Infallible>(response.unwrap_or_else(Into::into).map(Full::new))
        }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(MAX_HEADER_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    let ended = match timeout(LIFETIME, connection.as_mut()).await {
        Ok(ended) => ended,
        Err(_) => {
            connection.as_mut().graceful_shutdown();
            let overdue = async {
                drop(handling.lock().await);
                sleep(LAST_WRITE_TIMEOUT).await;
            };
            tokio::select! {
                ended = connection => ended,
                () = overdue => Ok(()),
            }
        }
    };
    if let Err(error) = ended {
        tracing::debug!(%error, "connection ended");
    }
}

/// Charges a response until it has been written, which is up to the client.
fn charged(response: Response, account: &Account) -> Result<Response, Rejection> {
    let mut charge = account.charge();
    charge_for(&mut charge, response.body().len())?;
    Ok(response.map(|body| charge.attach(body)))
}
