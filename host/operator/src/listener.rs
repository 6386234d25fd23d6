//! The HTTP listeners that plugins declare.

use std::{io, sync::Arc, time::Duration};

use davit_contract::Listener;
use davit_sandbox::{Fault, HttpRequest, HttpResponse};
use http::StatusCode;
use parking_lot::RwLock;
use tokio::{sync::Semaphore, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    host::Host,
    serve::{self, Refusal, Request, Response},
    version::Version,
    world::LiveWorld,
};

const CONCURRENT_REQUESTS: usize = 16;
const QUEUE_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BODY_BYTES: usize = 1 << 20;

/// A bound port. Versions of a plugin share it, so a swap refuses no connection.
pub struct Socket {
    route: Arc<Route>,
    _server: AbortOnDropHandle<()>,
}

struct Route {
    to: RwLock<Option<(Arc<Version>, Listener)>>,
    turns: Arc<Semaphore>,
}

impl Socket {
    pub fn route_to(&self, destination: Option<(Arc<Version>, Listener)>) {
        *self.route.to.write() = destination;
    }

    /// Takes over the plugin's socket at that address, if it has one.
    pub async fn bind(host: &Host, plugin: &str, address: &str) -> io::Result<Arc<Self>> {
        let key = [plugin, address].map(str::to_owned);
        if let Some(socket) = host.sockets.get(&key) {
            return Ok(socket);
        }
        let listener = serve::bind(address).await?;
        tracing::info!(plugin, address = %listener.local_addr()?, "listening");
        let route = Arc::new(Route { to: RwLock::default(), turns: Arc::new(Semaphore::new(CONCURRENT_REQUESTS)) });
        let served = route.clone();
        let server = serve::serve(listener, None, move |request| {
            let route = served.clone();
            async move { route.answer(request).await.unwrap_or_else(Into::into) }
        });
        Ok(host.sockets.insert(key, Self { route, _server: server }))
    }
}

impl Route {
    async fn answer(&self, request: Request) -> Result<Response, Refusal> {
        let destination = self.to.read().clone();
        let (version, listener) =
            destination.ok_or(Refusal(StatusCode::SERVICE_UNAVAILABLE, "the plugin is starting".into()))?;
        let (head, body) = request.into_parts();
        let body = serve::read_body(body, (listener.max_body_bytes as usize).min(MAX_BODY_BYTES)).await?;
        let turn = timeout(QUEUE_TIMEOUT, self.turns.clone().acquire_owned()).await;
        let turn = turn.map_err(|_| Refusal(StatusCode::TOO_MANY_REQUESTS, "too many requests are waiting".into()))?;
        let request = HttpRequest {
            listener: listener.name.clone(),
            method: head.method.to_string(),
            target: head.uri.path_and_query().map(ToString::to_string).unwrap_or_default(),
            headers: head
                .headers
                .iter()
                .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())))
                .collect(),
            body: body.into(),
        };
        // A task of its own, so that a client that hangs up cannot cut a write short.
        let call = version.host.calls.clone().spawn(async move {
            let _turn = turn;
            let response = version.guarded.handle(LiveWorld::for_request(version.clone()), &listener, request).await;
            response.and_then(convert).inspect_err(|fault| {
                if version.may_log() {
                    tracing::error!(plugin = version.name(), listener = listener.name, reason = %fault, "plugin stopped");
                }
            })
        });
        call.await
            .ok()
            .and_then(Result::ok)
            .ok_or(Refusal(StatusCode::INTERNAL_SERVER_ERROR, "the plugin failed".into()))
    }
}

fn convert(HttpResponse { status, headers, body }: HttpResponse) -> Result<Response, Fault> {
    // How the body is framed is the server's business.
    let is_framing =
        |name: &str| ["content-length", "transfer-encoding"].iter().any(|framing| name.eq_ignore_ascii_case(framing));
    let own = headers.into_iter().filter(|(name, _)| !is_framing(name));
    let response =
        own.fold(http::Response::builder().status(status), |response, (name, value)| response.header(name, value));
    response.body(body.into()).map_err(|cause| Fault::Contract(format!("malformed HTTP response: {cause}")))
}
