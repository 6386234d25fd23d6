//! Receives what BMCs post.

use std::time::Duration;

use davit_sdk::{
    ErrorKind, Resource, Result, Stored, Timestamp, cache,
    http::{self, Request, Response},
    metrics, redfish,
    runtime::{self, Level},
};
use metal_api::{Bmc, names, record::annotate};
use metal_machine::access::Access;
use serde_json::Value;

use crate::{Feed, Settings, samples};

/// On a BMC: when a standby replica last received its event. Only the leader polls, and it sees this change.
const LAST_EVENT: &str = "davit.dev/last-event";
pub const LAST_EVENT_FIELD: &str = "/metadata/annotations/davit.dev~1last-event";
/// A flood of events writes [`LAST_EVENT`] only this often.
const RELAY_INTERVAL: Duration = Duration::from_secs(1);
/// An older [`LAST_EVENT`] has been acted on.
const RELAY_LIFETIME: Duration = Duration::from_secs(10);

pub fn serve(request: &Request) -> Response {
    route(request).unwrap_or_else(|error| {
        runtime::log(Level::Warn, &format!("an event could not be handled: {error}"));
        http::text(503, "try again")
    })
}

fn route(request: &Request) -> Result<Response> {
    let found = Feed::ALL.into_iter().find_map(|feed| Some((feed, http::path(request).strip_prefix(feed.route())?)));
    let Some((feed, name)) = found else { return Ok(http::text(404, "no such route")) };
    if request.method != "POST" {
        return Ok(http::text(405, "the route takes only POST"));
    }
    let Some(mut bmc) = cache::get::<Bmc>(None, name)? else { return Ok(http::text(404, "no such BMC")) };
    let body: Value = match serde_json::from_slice(&request.body) {
        Ok(body) => body,
        Err(cause) => return Ok(http::text(400, &format!("malformed event: {cause}"))),
    };
    match feed {
        Feed::MetricReports => metrics::record(&samples::of_report(bmc.name(), &body)),
        Feed::Alerts => {
            metrics::record(&samples::of_alerts(bmc.name(), &body));
            if !names::is_ignored(&*bmc) && !refresh(&bmc, &runtime::settings()?)? {
                relay(&mut bmc)?;
            }
        }
    }
    Ok(http::empty(200))
}

fn refresh(bmc: &Bmc, settings: &Settings) -> Result<bool> {
    redfish::refresh(Access::to_bmc(bmc, settings.insecure)?.origin())
}

fn was_relayed_within(bmc: &Bmc, span: Duration) -> bool {
    let last = bmc.metadata.annotation(LAST_EVENT).and_then(|time| time.parse::<Timestamp>().ok());
    last.is_some_and(|last| runtime::now().duration_since(last).unsigned_abs() < span)
}

fn relay(bmc: &mut Stored<Bmc>) -> Result<()> {
    if was_relayed_within(bmc, RELAY_INTERVAL) {
        return Ok(());
    }
    match bmc.update(|bmc| annotate(&mut bmc.metadata, LAST_EVENT, Some(&runtime::now().to_string()))) {
        // The BMC would send the event again, and it would be counted twice. The next poll finds the change.
        Err(error) if error.kind == ErrorKind::Conflict => Ok(()),
        other => other,
    }
}

/// Has the host poll the BMC if another replica has just received its event.
pub fn follow_relay(bmc: &Bmc, settings: &Settings) -> Result<()> {
    if was_relayed_within(bmc, RELAY_LIFETIME) { refresh(bmc, settings).map(drop) } else { Ok(()) }
}
