//! `/healthz` and `/readyz`.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use http::StatusCode;

use crate::{
    host::Host,
    roster::Standing,
    serve::{self, Request, Response},
    setback::Setback,
};

/// How long a new replica waits for plugins that are still being pulled or compiled.
const START_UP: Duration = Duration::from_secs(120);

pub struct Health {
    host: Arc<Host>,
    bundled: Vec<&'static str>,
    since: Instant,
    was_ready: AtomicBool,
}

impl Health {
    pub fn new(host: Arc<Host>, bundled: Vec<&'static str>) -> Self {
        Self { host, bundled, since: Instant::now(), was_ready: AtomicBool::new(false) }
    }

    pub fn answer(&self, request: &Request) -> Response {
        match request.uri().path() {
            "/healthz" => serve::text(StatusCode::OK, "ok"),
            "/readyz" => self.readiness(),
            _ => serve::text(StatusCode::NOT_FOUND, "try /healthz or /readyz"),
        }
    }

    /// Files and Plugin objects count only at start-up, so that a bad one cannot take the webhooks and the registry down.
    fn readiness(&self) -> Response {
        let is_starting = !self.was_ready.load(Relaxed) && self.since.elapsed() < START_UP;
        let (mut entries, mut is_ready) = (self.host.roster.entries(), self.host.supervision.policies.is_loaded());
        let mut lines =
            if is_ready { String::new() } else { "\nevery write waits: the Policies have not been read".into() };
        self.bundled.iter().for_each(|name| _ = entries.entry(name.to_string()).or_default());
        for (name, entry) in entries.iter().filter(|(_, entry)| entry.active().is_none()) {
            let is_needed = self.bundled.contains(&name.as_str()) && entry.generation.is_none() && !entry.has_file;
            is_ready &= match entry.standing {
                Standing::Starting => !is_needed && !is_starting,
                Standing::Hindered(Setback::KindNotServed(_)) => true,
                _ => !is_needed,
            };
            lines += &format!("\n{name} waits: {}", entry.standing.message());
        }
        self.was_ready.fetch_or(is_ready && self.host.are_wishes_whole.borrow().to_owned(), Relaxed);
        match is_ready {
            true => serve::text(StatusCode::OK, &format!("ok{lines}")),
            false => serve::text(StatusCode::SERVICE_UNAVAILABLE, &format!("not ready{lines}")),
        }
    }
}
