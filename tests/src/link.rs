//! A proxy between an operator and the API server, which can be cut or made to delay watch events.

use std::{io, net::SocketAddr};

use futures::TryStreamExt;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpListener, sync::watch};
use tokio_util::task::AbortOnDropHandle;

#[derive(Clone, Copy, Default)]
struct Condition {
    is_cut: bool,
    is_stalled: bool,
}

pub struct Link {
    pub address: SocketAddr,
    condition: watch::Sender<Condition>,
    _server: AbortOnDropHandle<()>,
}

impl Link {
    /// Starts a proxy that accepts plain HTTP on loopback, and forwards it with the client's credentials.
    pub async fn open(client: kube::Client) -> Self {
        let (listener, (condition, watched)) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), watch::channel(Condition::default()));
        let address = listener.local_addr().unwrap();
        let server = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).ok();
                let (client, mut watched, inner) = (client.clone(), watched.clone(), watched.clone());
                let service = service_fn(move |request| forward(client.clone(), request, inner.clone()));
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        _ = watched.wait_for(|condition| condition.is_cut) => {}
                        _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service) => {}
                    }
                });
            }
        });
        Self { address, condition, _server: AbortOnDropHandle::new(server) }
    }

    pub fn set_cut(&self, is_cut: bool) {
        self.condition.send_modify(|condition| condition.is_cut = is_cut);
    }

    pub fn set_stalled(&self, is_stalled: bool) {
        self.condition.send_modify(|condition| condition.is_stalled = is_stalled);
    }
}

async fn forward(
    client: kube::Client,
    request: http::Request<Incoming>,
    condition: watch::Receiver<Condition>,
) -> io::Result<http::Response<impl hyper::body::Body<Data = hyper::body::Bytes, Error = kube::Error>>> {
    let (mut head, body) = request.into_parts();
    let is_watch = head.uri.query().is_some_and(|query| query.contains("watch=true"));
    head.headers.remove(http::header::HOST);
    let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
    let response = client.send(http::Request::from_parts(head, body.into())).await.map_err(io::Error::other)?;
    let delay = move |frame| {
        let mut condition = condition.clone();
        async move {
            condition.wait_for(|condition| !(is_watch && condition.is_stalled)).await.ok();
            Ok(frame)
        }
    };
    Ok(response.map(|body| StreamBody::new(BodyStream::new(body).and_then(delay))))
}
