//! The HTTP server under the plugins' listeners, the webhooks and the health probes.

use std::{convert::Infallible, io, net::SocketAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{StatusCode, header::CONTENT_TYPE};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::{
    body::{Body, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket},
    task::JoinSet,
    time::timeout,
};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

const MAX_CONNECTIONS: usize = 1024;
const MAX_HEADER_BYTES: usize = 32 * 1024;
/// For each of the handshake, the header (which makes it the idle timeout too) and the body.
const READ_TIMEOUT: Duration = Duration::from_secs(10);

pub type Request = http::Request<Incoming>;
pub type Response = http::Response<Full<Bytes>>;

/// `:port` means every interface.
pub async fn bind(address: &str) -> io::Result<TcpListener> {
    match address.strip_prefix(':').map(str::parse::<u16>) {
        // IPv6 takes IPv4 as well, on a machine that has it.
        Some(Ok(port)) if TcpSocket::new_v6().is_ok() => TcpListener::bind(SocketAddr::from(([0; 16], port))).await,
        Some(Ok(port)) => TcpListener::bind(SocketAddr::from(([0; 4], port))).await,
        _ => TcpListener::bind(address).await,
    }
}

/// Serves until the handle is dropped.
pub fn serve<F: Future<Output = Response> + Send + 'static>(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    handler: impl Fn(Request) -> F + Send + Sync + 'static,
) -> AbortOnDropHandle<()> {
    let handler = Arc::new(handler);
    AbortOnDropHandle::new(tokio::spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            let accepted = tokio::select! {
                Some(_) = connections.join_next() => continue,
                accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => accepted,
            };
            let Ok((stream, _)) = accepted else {
                // Out of file descriptors, most likely.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            stream.set_nodelay(true).ok();
            let (tls, handler) = (tls.clone(), handler.clone());
            connections.spawn(async move {
                match tls {
                    None => converse(stream, handler).await,
                    Some(tls) => {
                        if let Ok(Ok(stream)) = timeout(READ_TIMEOUT, tls.accept(stream)).await {
                            converse(stream, handler).await;
                        }
                    }
                }
            });
        }
    }))
}

async fn converse<F: Future<Output = Response>>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    handler: Arc<impl Fn(Request) -> F>,
) {
    let service = service_fn(|request| {
        let response = handler(request);
        async { Ok::<_, Infallible>(response.await) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(MAX_HEADER_BYTES);
    if let Err(error) = http.serve_connection(TokioIo::new(stream), service).await {
        tracing::debug!(%error, "connection ended");
    }
}

/// Why a request gets no further.
pub struct Refusal(pub StatusCode, pub String);

impl From<Refusal> for Response {
    fn from(Refusal(status, line): Refusal) -> Self {
        text(status, &line)
    }
}

pub async fn read_body(body: Incoming, limit: usize) -> Result<Bytes, Refusal> {
    let too_large = || Refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {limit} bytes"));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match timeout(READ_TIMEOUT, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => Err(Refusal(StatusCode::BAD_REQUEST, format!("the body could not be read: {error}"))),
        Err(_) => Err(Refusal(StatusCode::REQUEST_TIMEOUT, format!("the body did not arrive in {READ_TIMEOUT:?}"))),
    }
}

pub fn text(status: StatusCode, line: &str) -> Response {
    typed(status, "text/plain; charset=utf-8", format!("{line}\n"))
}

pub fn typed(status: StatusCode, content_type: &'static str, body: String) -> Response {
    let response = http::Response::builder().status(status).header(CONTENT_TYPE, content_type);
    response.body(body.into()).expect("the status and the header are valid")
}
