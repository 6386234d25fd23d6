//! A proxy that gives crane's registry what other registries have: logins, and the referrers API.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    body::to_bytes,
    extract::{Request, State},
    http::{Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use davit_signature::digest_of;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::registry::{IMAGE_TYPE, INDEX_TYPE, Registry};

pub const LOGIN: (&str, &str) = ("robot", "hunter2");

#[derive(Clone, Copy, PartialEq)]
pub enum Feature {
    BasicLogin,
    TokenLogin,
    /// The referrers API, with one referrer on each page.
    Referrers,
    /// A referrers API that is over its rate limit.
    BusyReferrers,
    ManifestsAsBlobs,
}

struct Front {
    feature: Feature,
    address: String,
    upstream: String,
    client: reqwest::Client,
    /// The digest of a subject, and the descriptor of a manifest that refers to it.
    referrers: Mutex<Vec<(Value, Value)>>,
}

/// Returns the proxy's address.
pub async fn start(registry: &Registry, feature: Feature) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let front = Front {
        feature,
        address: address.clone(),
        upstream: registry.address.clone(),
        client: reqwest::Client::new(),
        referrers: Mutex::default(),
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer).with_state(Arc::new(front))).into_future());
    address
}

async fn answer(State(front): State<Arc<Front>>, request: Request) -> Response {
    if let Some(response) = front.check_login(&request) {
        return response;
    }
    match (front.feature, request.uri().path().split_once("/referrers/")) {
        (Feature::Referrers, Some((_, subject))) => front.list_referrers(subject, request.uri().query()),
        (Feature::BusyReferrers, Some(_)) => StatusCode::TOO_MANY_REQUESTS.into_response(),
        _ => front.forward(request).await,
    }
}

impl Front {
    /// Answers a request that must not reach the registry.
    fn check_login(&self, request: &Request) -> Option<Response> {
        let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", LOGIN.0, LOGIN.1)));
        let has = |value: &str| request.headers().get(header::AUTHORIZATION).is_some_and(|it| it == value);
        let challenge = match self.feature {
            Feature::BasicLogin if !has(&basic) => r#"Basic realm="test""#.into(),
            Feature::TokenLogin if request.uri().path() == "/token" && has(&basic) => {
                return Some(json!({"token": "issued"}).to_string().into_response());
            }
            Feature::TokenLogin if !has("Bearer issued") => format!(r#"Bearer realm="http://{}/token""#, self.address),
            _ => return None,
        };
        Some((StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)]).into_response())
    }

    fn list_referrers(&self, subject: &str, query: Option<&str>) -> Response {
        let page: usize = query.and_then(|query| query.strip_prefix("page=")?.parse().ok()).unwrap_or_default();
        let referrers = self.referrers.lock().unwrap();
        let mut rest = referrers.iter().filter(|(of, _)| of == subject).map(|(_, referrer)| referrer).skip(page);
        let index = json!({"schemaVersion": 2, "mediaType": INDEX_TYPE, "manifests": Vec::from_iter(rest.next())});
        let next = rest.next().map(|_| [(header::LINK, format!(r#"<?page={}>; rel="next""#, page + 1))]);
        ([(header::CONTENT_TYPE, INDEX_TYPE)], next, index.to_string()).into_response()
    }

    async fn forward(&self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap();
        let manifest: Value = serde_json::from_slice(&body).unwrap_or_default();
        if head.method == Method::PUT && manifest["subject"].is_object() {
            let referrer = json!({
                "mediaType": IMAGE_TYPE,
                "digest": digest_of(&body),
                "size": body.len(),
                "artifactType": manifest["artifactType"],
                "annotations": manifest["annotations"],
            });
            self.referrers.lock().unwrap().push((manifest["subject"]["digest"].clone(), referrer));
        }
        let mut url = format!("http://{}{}", self.upstream, head.uri);
        if self.feature == Feature::ManifestsAsBlobs {
            url = url.replace("/blobs/", "/manifests/");
        }
        let reply = self.client.request(head.method, url).headers(head.headers).body(body).send().await.unwrap();
        (reply.status(), reply.headers().clone(), reply.bytes().await.unwrap()).into_response()
    }
}
