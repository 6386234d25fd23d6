//! A scripted HTTP server, for the responses that the simulator does not give.

use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use davit_redfish::{Bmc, Config, Transport};
use http::request::Parts;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use crate::support::{SESSIONS, target};

pub const TOKEN: &str = "0f3c9a7e51d24b68a0c1";
pub const SESSION: &str = "/redfish/v1/SessionService/Sessions/1";

/// Requests under this path get no answer until [`Scripted::release`].
pub const HELD: &str = "/held";

pub struct Scripted {
    pub url: String,
    seen: Arc<Mutex<Vec<Parts>>>,
    hold: Arc<Semaphore>,
    _server: AbortOnDropHandle<()>,
}

impl Scripted {
    /// Starts a server. `script` gets each request's method and target, such as `GET /a?b`. If it returns `None`, the
    /// server acts as a minimal BMC that accepts any login and answers `{}`.
    pub async fn start(script: impl Fn(&str, &HeaderMap) -> Option<Response> + Send + Sync + 'static) -> Self {
        let (seen, hold) = (Arc::<Mutex<Vec<Parts>>>::default(), Arc::new(Semaphore::new(0)));
        let shared = (Arc::new(script), seen.clone(), hold.clone());
        let router = Router::new().fallback(move |request: Parts, _body: bytes::Bytes| {
            let (script, seen, hold) = shared.clone();
            async move {
                seen.lock().push(request.clone());
                if request.uri.path().starts_with(HELD) {
                    hold.acquire().await.expect_err("released by closing");
                }
                let line = line(&request);
                script(&line, &request.headers).unwrap_or_else(|| by_default(&line))
            }
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, seen, hold, _server: AbortOnDropHandle::new(server) }
    }

    pub async fn plain() -> Self {
        Self::start(|_, _| None).await
    }

    pub fn bmc(&self) -> Bmc {
        self.bmc_with(Config::default())
    }

    pub fn bmc_with(&self, config: Config) -> Bmc {
        Transport::new(config).unwrap().open(target(&self.url, "bar")).unwrap()
    }

    pub fn release(&self) {
        self.hold.close();
    }

    /// How many requests began with `start`.
    pub fn count(&self, start: &str) -> usize {
        self.seen.lock().iter().filter(|request| line(request).starts_with(start)).count()
    }

    /// Returns the header `name` of each request whose line was `wanted`, or an empty string where it was absent.
    pub fn headers(&self, wanted: &str, name: &str) -> Vec<String> {
        let value = |request: &Parts| request.headers.get(name).map_or("", |value| value.to_str().unwrap()).to_owned();
        self.seen.lock().iter().filter(|request| line(request) == wanted).map(value).collect()
    }
}

fn line(request: &Parts) -> String {
    format!("{} {}", request.method, request.uri)
}

pub fn is_login(line: &str) -> bool {
    line.strip_prefix("POST ") == Some(SESSIONS)
}

fn by_default(line: &str) -> Response {
    if is_login(line) {
        (StatusCode::CREATED, [("x-auth-token", TOKEN), ("location", SESSION)]).into_response()
    } else {
        Json(json!({})).into_response()
    }
}

pub fn answer(status: u16, body: Value) -> Option<Response> {
    Some((StatusCode::from_u16(status).unwrap(), Json(body)).into_response())
}

pub fn with_header(status: u16, name: &'static str, value: &str) -> Option<Response> {
    Some((StatusCode::from_u16(status).unwrap(), [(name, value)], "{}").into_response())
}

pub fn refusal(status: u16, message_id: &str) -> Option<Response> {
    answer(status, json!({"error": {"@Message.ExtendedInfo": [{"MessageId": message_id}]}}))
}
