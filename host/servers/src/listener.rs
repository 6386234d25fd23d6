//! An HTTP port that a plugin declares, whose requests go to the plugin's `http-handler` export.

use std::{sync::Arc, time::Duration};

use davit_budget::Budget;
use davit_contract::Listener;
use davit_controller::{LiveServices, PluginVersion};
use davit_services::{Fault, HttpRequest, HttpResponse};
use http::StatusCode;
use parking_lot::RwLock;
use tokio::{sync::Semaphore, time::timeout};

use crate::{
    blob_response,
    http::{ServeError, ServerHandle, bind, serve},
    message::{Rejection, Request, Response, read_body},
};

const CONCURRENT_REQUESTS: usize = 16;
const QUEUE_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BODY_BYTES: usize = 1 << 20;

/// A bound port, which answers 503 until it is routed to a version.
pub struct HttpListener {
    route: Arc<Route>,
    _server: ServerHandle,
}

struct Route {
    /// The version that answers, and its declaration of this listener.
    to: RwLock<Option<(Arc<PluginVersion>, Listener)>>,
    permits: Arc<Semaphore>,
}

impl HttpListener {
    pub fn route_to(&self, destination: Option<(Arc<PluginVersion>, Listener)>) {
        *self.route.to.write() = destination;
    }

    pub async fn bind(plugin: &str, address: &str, budget: &Budget) -> Result<Self, ServeError> {
        let socket = bind(address).await?;
        let bound = socket.local_addr().map_err(|cause| ServeError::Listen(address.into(), cause))?;
        tracing::info!(plugin, address = %bound, "listening");
        let route = Arc::new(Route { to: RwLock::default(), permits: Arc::new(Semaphore::new(CONCURRENT_REQUESTS)) });
        let served = route.clone();
        Ok(Self { route, _server: serve(socket, None, budget, move |request| served.clone().answer(request)) })
    }
}

impl Route {
    async fn answer(self: Arc<Self>, request: Request) -> Result<Response, Rejection> {
        let destination = self.to.read().clone();
        let (version, listener) =
            destination.ok_or(Rejection(StatusCode::SERVICE_UNAVAILABLE, "the plugin is starting".into()))?;
        let (head, body) = request.into_parts();
        let body = read_body(body, (listener.max_body_bytes as usize).min(MAX_BODY_BYTES)).await?;
        let permit = timeout(QUEUE_TIMEOUT, self.permits.clone().acquire_owned()).await;
        let permit =
            permit.map_err(|_| Rejection(StatusCode::TOO_MANY_REQUESTS, "too many requests are waiting".into()))?;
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
        let (services, mut attached) = LiveServices::for_listener(version.clone());
        // The call runs in its own task, so that a client that hangs up cannot cut a write short.
        let call = version.clone().spawn_call(async move {
            let _permit = permit;
            let response = version.plugin.handle(services, &listener, request).await;
            response.and_then(convert).inspect_err(|fault| {
                version.note_stopped_request(fault);
                if version.may_log() {
                    tracing::error!(plugin = version.name(), listener = listener.name, reason = %fault, "plugin stopped");
                }
            })
        });
        let failed = Rejection(StatusCode::INTERNAL_SERVER_ERROR, "the plugin failed".into());
        let response = call.await.ok().and_then(Result::ok).ok_or(failed)?;
        match attached.try_recv().ok().filter(|_| response.status() == StatusCode::OK) {
            Some(attachment) => blob_response::complete(response, &head, attachment).await,
            None => Ok(response),
        }
    }
}

fn convert(HttpResponse { status, headers, body }: HttpResponse) -> Result<Response, Fault> {
    // The plugin's framing headers are dropped, since the server frames the body itself.
    let is_framing =
        |name: &str| ["content-length", "transfer-encoding"].iter().any(|framing| name.eq_ignore_ascii_case(framing));
    let own = headers.into_iter().filter(|(name, _)| !is_framing(name));
    let response =
        own.fold(http::Response::builder().status(status), |response, (name, value)| response.header(name, value));
    response.body(body.into()).map_err(|cause| Fault::Contract(format!("malformed HTTP response: {cause}")))
}
