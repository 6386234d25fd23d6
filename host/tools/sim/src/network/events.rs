//! Posts a BMC's events to their destinations.

use std::collections::{HashMap, HashSet};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use serde_json::Value;
use tokio::task::JoinSet;
use url::{Host, Url};

use super::{Bmc, client};

/// Posts each event as soon as it is queued. Never returns.
pub(super) async fn deliver(bmc: Arc<Bmc>) {
    let mut posts = JoinSet::new();
    // Each destination has one task at a time, so that it gets its events in order and a slow one delays no other.
    let mut busy = HashSet::new();
    loop {
        let (events, wait) = bmc.with(|service, now| {
            let events = service.take_events_if(|event| !busy.contains(&event.destination));
            (events, service.next_power_event().map(|at| at.saturating_sub(now)))
        });
        let mut batches = HashMap::<String, Vec<Value>>::new();
        for event in events {
            batches.entry(event.destination).or_default().push(event.body);
        }
        for (destination, bodies) in batches {
            busy.insert(destination.clone());
            posts.spawn(async move {
                // The destination is not logged, because a client may have put a secret in it.
                if let Err(cause) = post_all(&destination, &bodies).await {
                    tracing::debug!(cause, "events were dropped");
                }
                destination
            });
        }
        tokio::select! {
            () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {}
            () = bmc.events_changed.notified() => {}
            Some(Ok(destination)) = posts.join_next() => {
                busy.remove(&destination);
            }
        }
    }
}

async fn post_all(destination: &str, bodies: &[Value]) -> Result<(), String> {
    let url = Url::parse(destination).ok().filter(is_loopback_http);
    let url = url.ok_or("the destination is not an http:// URL on the loopback interface")?;
    // `localhost` is pinned, so that no resolver can send an event elsewhere.
    let localhost = [SocketAddr::from((Ipv4Addr::LOCALHOST, 0)), SocketAddr::from((Ipv6Addr::LOCALHOST, 0))];
    let builder = client::builder()?.resolve_to_addrs("localhost", &localhost);
    let client = builder.build().map_err(|error| error.to_string())?;
    for body in bodies {
        let sent = client.post(url.clone()).json(body).send().await;
        if let Err(error) = sent.and_then(reqwest::Response::error_for_status) {
            tracing::debug!(cause = %error.without_url(), "a destination did not accept an event");
        }
    }
    Ok(())
}

/// Any client chooses a destination, so the simulator must not post to other hosts on its behalf.
fn is_loopback_http(url: &Url) -> bool {
    url.scheme() == "http"
        && url.host().is_some_and(|host| match host {
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
            Host::Domain(name) => name == "localhost",
        })
}
