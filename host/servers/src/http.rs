//! The HTTP server under the plugins' listeners, the webhooks, the metrics and the health probes.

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
/// The time allowed for each of the TLS handshake, the header and the body. It is the idle timeout too.
const READ_TIMEOUT: Duration = Duration::from_secs(10);

pub type Request = http::Request<Incoming>;
pub type Response = http::Response<Full<Bytes>>;

/// A server runs until its handle is dropped.
pub type ServerHandle = AbortOnDropHandle<()>;

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot listen on {0}: {1}")]
    Listen(String, io::Error),
    #[error("cannot load a certificate: {0}")]
    Certificate(Box<dyn std::error::Error + Send + Sync>),
}

/// Binds `host:port`, or every interface for `:port`.
pub async fn bind(address: &str) -> Result<TcpListener, ServeError> {
    let bound = match address.strip_prefix(':').map(str::parse::<u16>) {
        // On a machine that has IPv6, its wildcard address takes IPv4 connections too.
        Some(Ok(port)) if TcpSocket::new_v6().is_ok() => TcpListener::bind(SocketAddr::from(([0; 16], port))).await,
        Some(Ok(port)) => TcpListener::bind(SocketAddr::from(([0; 4], port))).await,
        _ => TcpListener::bind(address).await,
    };
    bound.map_err(|cause| ServeError::Listen(address.into(), cause))
}

/// Answers each request on the listener with `handler`.
pub fn serve<F: Future<Output = Result<Response, Rejection>> + Send + 'static>(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    handler: impl Fn(Request) -> F + Send + Sync + 'static,
) -> ServerHandle {
    let handler = Arc::new(handler);
    AbortOnDropHandle::new(tokio::spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            let accepted = tokio::select! {
                Some(_) = connections.join_next() => continue,
                accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => accepted,
            };
            let Ok((stream, _)) = accepted else {
                // The process is most likely out of file descriptors, so it waits for some connections to end.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            stream.set_nodelay(true).ok();
            let (tls, handler) = (tls.clone(), handler.clone());
            connections.spawn(async move {
                match tls {
                    None => serve_connection(stream, handler).await,
                    Some(tls) => {
                        if let Ok(Ok(stream)) = timeout(READ_TIMEOUT, tls.accept(stream)).await {
                            serve_connection(stream, handler).await;
                        }
                    }
                }
            });
        }
    }))
}

async fn serve_connection<F: Future<Output = Result<Response, Rejection>>>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    handler: Arc<impl Fn(Request) -> F>,
) {
    let service = service_fn(|request| {
        let response = handler(request);
        async { Ok::<_, Infallible>(response.await.unwrap_or_else(Into::into)) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(MAX_HEADER_BYTES);
    if let Err(error) = http.serve_connection(TokioIo::new(stream), service).await {
        tracing::debug!(%error, "connection ended");
    }
}

/// The status and the line of text with which a request is turned away.
pub struct Rejection(pub StatusCode, pub String);

impl From<Rejection> for Response {
    fn from(Rejection(status, line): Rejection) -> Self {
        text(status, &line)
    }
}

pub async fn read_body(body: Incoming, limit: usize) -> Result<Bytes, Rejection> {
    let too_large = || Rejection(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {limit} bytes"));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match timeout(READ_TIMEOUT, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(error)) => Err(Rejection(StatusCode::BAD_REQUEST, format!("the body could not be read: {error}"))),
        Err(_) => Err(Rejection(StatusCode::REQUEST_TIMEOUT, format!("the body did not arrive in {READ_TIMEOUT:?}"))),
    }
}

pub fn text(status: StatusCode, line: &str) -> Response {
    typed(status, "text/plain; charset=utf-8", format!("{line}\n"))
}

pub fn typed(status: StatusCode, content_type: &'static str, body: String) -> Response {
    let response = http::Response::builder().status(status).header(CONTENT_TYPE, content_type);
    response.body(body.into()).expect("the status and the header are valid")
}
