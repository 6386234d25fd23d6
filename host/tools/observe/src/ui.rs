//! `davit ui`: a read-only page on loopback.

use std::{collections::HashMap, net::Ipv4Addr, sync::Arc};

use anyhow::{Context, Result};
use axum::{
    Json, Router,
    extract::{RawQuery, State},
    http::{HeaderValue, StatusCode, header},
    middleware,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use davit_common::kubernetes::Connection;
use davit_contract::Kind;
use davit_rollout::ClusterCaches;
use serde::Serialize;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    explain::{Explanation, NO_OPERATOR},
    fleet::Fleet,
    inquiry::{self, Forbidden},
    page::{Front, View},
    pulse::Liveness,
    words::capitalised,
};

const SCRIPT: &str = "text/javascript";
/// Each file's path, media type and text.
const FILES: [(&str, &str, &str); 9] = [
    ("", "text/html; charset=utf-8", include_str!("../page/index.html")),
    ("page.css", "text/css", include_str!("../page/page.css")),
    ("page.js", SCRIPT, include_str!("../page/page.js")),
    ("address.js", SCRIPT, include_str!("../page/address.js")),
    ("dom.js", SCRIPT, include_str!("../page/dom.js")),
    ("grid.js", SCRIPT, include_str!("../page/grid.js")),
    ("poll.js", SCRIPT, include_str!("../page/poll.js")),
    ("timeline.js", SCRIPT, include_str!("../page/timeline.js")),
    ("view.js", SCRIPT, include_str!("../page/view.js")),
];
const NO_INQUIRIES: &str = "You may not ask the operator for the history, which takes the role davit-explainer.";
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
    fleet: Fleet,
    rollouts: ClusterCaches,
}

impl Ui {
    pub async fn start(client: kube::Client, port: u16) -> Result<Self> {
        let fleet = Fleet::watch(client).await?;
        let state = Arc::new(UiState { rollouts: ClusterCaches::load(&fleet.cluster).await?, fleet });
        // The page is served under a secret path, because every user of the machine and every site in the browser can
        // reach a loopback port.
        let mut secret = [0; 16];
        getrandom::fill(&mut secret)?;
        let root = format!("/{}/", hex::encode(secret));
        let files = FILES.into_iter().fold(Router::new(), |routes, (path, r#type, text)| {
            routes.route(&format!("{root}{path}"), get(([(header::CONTENT_TYPE, r#type)], text)))
        });
        let routes = files
            .route(root.trim_end_matches('/'), get(Redirect::temporary(&root)))
            .route(&format!("{root}pulse"), get(pulse))
            .route(&format!("{root}fleet"), get(front))
            .route(&format!("{root}view"), get(view))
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

async fn pulse(State(state): State<Arc<UiState>>) -> Response {
    let (fleet, stale) = (&state.fleet, state.fleet.staleness());
    let text = match (&stale, fleet.pulse.liveness()) {
        (Some(cause), _) => format!("Out of date: {cause}."),
        (None, Liveness::Live(replica)) => format!("Live, from the operator {replica}"),
        (None, _) => "Connected. You may not list Leases, so it is unknown whether the operator runs.".into(),
    };
    Json(json!({"revision": fleet.revision(), "isStale": stale.is_some(), "text": text})).into_response()
}

async fn front(State(state): State<Arc<UiState>>) -> Response {
    // A large fleet takes long enough to hold up the watches and the pulse.
    let front = tokio::task::spawn_blocking(move || Json(Front::of(&state.fleet)).into_response());
    front.await.unwrap_or_else(|panic| reply(Err::<(), _>(panic.into())))
}

async fn view(State(state): State<Arc<UiState>>, RawQuery(query): RawQuery) -> Response {
    reply(View::at(&parameters(query)("address"), &state.fleet, &state.rollouts).await)
}

async fn explain(State(state): State<Arc<UiState>>, RawQuery(query): RawQuery) -> Response {
    let (field, Fleet { client, cluster, pulse, .. }) = (parameters(query), &state.fleet);
    let kind = Kind { api_version: field("apiVersion").into(), kind: field("kind").into() };
    let object = kind.object(Some(field("namespace").as_str()).filter(|it| !it.is_empty()), &field("name"));
    let asked = match pulse.liveness() {
        Liveness::OperatorSilent(..) => Ok(None),
        _ => inquiry::ask(cluster, &object, None).await,
    };
    reply(match asked {
        Ok(status) => Explanation::of(client, cluster, &object, status.ok_or(NO_OPERATOR)).await,
        Err(error) if error.is::<Forbidden>() => Explanation::of(client, cluster, &object, Err(NO_INQUIRIES)).await,
        Err(error) => Err(error),
    })
}

/// Returns a function that looks up the query's parameters. A missing one is empty.
fn parameters(query: Option<String>) -> impl Fn(&str) -> String {
    let query: HashMap<_, _> = url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()).into_owned().collect();
    move |name| query.get(name).cloned().unwrap_or_default()
}

fn reply(result: Result<impl Serialize>) -> Response {
    match result {
        Ok(document) => Json(document).into_response(),
        Err(error) => (StatusCode::BAD_GATEWAY, capitalised(&format!("{error:#}"))).into_response(),
    }
}
