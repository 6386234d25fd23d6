//! `davit ui`: a read-only page on loopback.

use std::{collections::HashMap, net::Ipv4Addr, sync::Arc};

use anyhow::{Context, Result};
use axum::{
    Json, Router,
    extract::{RawQuery, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware,
    response::{Html, IntoResponse, Response},
    routing::get,
};
use davit_cluster::Cluster;
use davit_common::kubernetes::Connection;
use davit_contract::Kind;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::{explain::Explanation, overview::Fleet};

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'";

#[derive(clap::Args)]
#[command(after_help = "Example:\n  davit ui --context production")]
pub struct Args {
    /// The port on loopback; by default any that is free
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> Result<()> {
    let interrupted = davit_common::signals::interrupted()?;
    let ui = Ui::start(args.connection.connect().await?, args.port).await?;
    println!("{}", ui.url());
    interrupted.await;
    Ok(())
}

/// The page's web server, which runs until this is dropped.
pub struct Ui {
    url: String,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

struct UiState {
    cluster: Cluster,
    fleet: Fleet,
}

impl Ui {
    pub async fn start(client: kube::Client, port: u16) -> Result<Self> {
        let cluster = Cluster::new(client);
        let state = Arc::new(UiState { fleet: Fleet::watch(&cluster).await?, cluster });
        // The page is served under a secret path, because every user of the machine and every site in the browser can
        // reach a loopback port.
        let mut secret = [0; 16];
        getrandom::fill(&mut secret)?;
        let root = format!("/{}/", hex::encode(secret));
        let file = |r#type: &'static str, text: &'static str| {
            get(move || async move { ([(header::CONTENT_TYPE, r#type)], text) })
        };
        let routes = Router::new()
            .route(&root, get(Html(include_str!("../page/index.html"))))
            .route(&format!("{root}page.css"), file("text/css", include_str!("../page/page.css")))
            .route(&format!("{root}page.js"), file("text/javascript", include_str!("../page/page.js")))
            .route(&format!("{root}dom.js"), file("text/javascript", include_str!("../page/dom.js")))
            .route(&format!("{root}grid.js"), file("text/javascript", include_str!("../page/grid.js")))
            .route(&format!("{root}timeline.js"), file("text/javascript", include_str!("../page/timeline.js")))
            .route(&format!("{root}fleet"), get(fleet))
            .route(&format!("{root}explain"), get(explain))
            .layer(middleware::map_response(add_security_headers))
            .with_state(state);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .await
            .with_context(|| format!("cannot listen on port {port}"))?;
        let url = format!("http://{}{root}", listener.local_addr()?);
        Ok(Self { url, _server: AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, routes).into_future())) })
    }

    pub fn url(&self) -> &str {
        &self.url
    }
}

async fn add_security_headers(mut response: Response) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

async fn fleet(State(state): State<Arc<UiState>>, headers: HeaderMap) -> Response {
    let fleet = &state.fleet;
    let tag = format!("\"{}-{}\"", *fleet.changes.borrow(), fleet.is_current());
    if headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag) {
        return StatusCode::NOT_MODIFIED.into_response();
    }
    ([(header::ETAG, tag)], Json(json!({"overview": fleet.overview(), "servers": fleet.servers()}))).into_response()
}

async fn explain(State(state): State<Arc<UiState>>, RawQuery(query): RawQuery) -> Response {
    let query: HashMap<_, _> = url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()).into_owned().collect();
    let field = |name| query.get(name).cloned().unwrap_or_default();
    let kind = Kind { api_version: field("apiVersion").into(), kind: field("kind").into() };
    let object = kind.object(query.get("namespace").map(String::as_str).filter(|it| !it.is_empty()), &field("name"));
    match Explanation::of(&state.cluster, &object).await {
        Ok(explanation) => Json(explanation).into_response(),
        Err(error) => (StatusCode::BAD_GATEWAY, format!("{error:#}")).into_response(),
    }
}
