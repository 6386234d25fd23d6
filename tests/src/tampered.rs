//! A simulated BMC whose replies a test rewrites.

use std::{convert::Infallible, sync::Arc, time::Instant};

use davit_sim::{BmcConfig, Service};
use http::Response;
use http_body_util::{BodyExt, Full};
use hyper::{
    body::{Bytes, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::task::AbortOnDropHandle;

/// Serves on loopback until it is dropped.
pub struct TamperedBmc {
    pub port: u16,
    _server: AbortOnDropHandle<()>,
}

impl TamperedBmc {
    /// `rewrite` gets each request's path, and the simulator's reply.
    pub async fn serve(
        config: BmcConfig,
        rewrite: impl Fn(&str, &mut Response<Bytes>) + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let shared = Arc::new((Mutex::new(Service::new(config)), rewrite, Instant::now()));
        let answer = move |request: http::Request<Incoming>| {
            let shared = shared.clone();
            async move {
                let ((service, rewrite, started), (head, body)) = (&*shared, request.into_parts());
                let (path, body) = (head.uri.path().to_owned(), body.collect().await.unwrap_or_default().to_bytes());
                let mut response = service.lock().handle(http::Request::from_parts(head, body), started.elapsed());
                response.headers_mut().remove(http::header::CONTENT_LENGTH);
                rewrite(&path, &mut response);
                Ok::<_, Infallible>(response.map(Full::new))
            }
        };
        let server = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections
                    .spawn(http1::Builder::new().serve_connection(TokioIo::new(client), service_fn(answer.clone())));
                while connections.try_join_next().is_some() {}
            }
        });
        Self { port, _server: AbortOnDropHandle::new(server) }
    }

    /// Serves a BMC that has this JSON as the `Oem` of its system, wherever the system appears.
    pub async fn with_oem(index: u32, oem: Arc<str>) -> Self {
        const SYSTEM_TYPE: &str = r#""SystemType":"#;
        Self::serve(BmcConfig { index, ..BmcConfig::default() }, move |_, response| {
            if let Some((before, after)) = str::from_utf8(response.body()).unwrap().split_once(SYSTEM_TYPE) {
                *response.body_mut() = [before, r#""Oem":"#, &oem, ",", SYSTEM_TYPE, after].concat().into();
            }
        })
        .await
    }
}

/// A JSON array of this many small objects.
pub fn small_objects(count: usize) -> Arc<str> {
    format!("[{}0]", r#"{"a":1},"#.repeat(count)).into()
}
