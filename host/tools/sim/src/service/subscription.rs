//! Event subscriptions, the only kind of setting that is made with POST. The simulator never sends an event.

use std::collections::BTreeMap;

use http::{StatusCode, header};
use serde_json::{Value, json};

use super::Service;
use super::fault::{Fault, Message};
use super::log::remove_credentials;
use super::route::Route;
use super::wire::{Reply, Request};
use crate::tree::SUBSCRIPTIONS;

const MAX_SUBSCRIPTIONS: usize = 16;

#[derive(Default)]
pub(super) struct Subscriptions {
    pub members: BTreeMap<u64, Value>,
    created: u64,
}

impl Subscriptions {
    pub fn route(&self, path: &str) -> Option<Route> {
        let rest = path.strip_prefix(SUBSCRIPTIONS)?;
        if rest.is_empty() {
            return Some(Route::Subscriptions);
        }
        let id = rest.strip_prefix('/')?.parse().ok()?;
        self.members.contains_key(&id).then_some(Route::Subscription(id))
    }

    pub fn document(&self) -> Value {
        let members = self.members.values().map(|it| json!({ "@odata.id": it["@odata.id"] }));
        json!({
            "@odata.id": SUBSCRIPTIONS,
            "@odata.type": "#EventDestinationCollection.EventDestinationCollection",
            "Name": "Event Subscriptions",
            "Members": members.collect::<Value>(),
            "Members@odata.count": self.members.len(),
        })
    }
}

impl Service {
    pub(super) fn subscribe(&mut self, request: &Request) -> Result<Reply, Fault> {
        let mut document = Value::from(request.object()?.clone());
        if !document["Destination"].is_string() {
            let text = "A subscription needs the string Destination.";
            return Err(Message::base("PropertyMissing", text).arg("Destination").status(400));
        }
        if self.subscriptions.members.len() == MAX_SUBSCRIPTIONS {
            let text = format!("All {MAX_SUBSCRIPTIONS} subscriptions are in use.");
            return Err(Message::base("EventSubscriptionLimitExceeded", text).status(400));
        }
        self.subscriptions.created += 1;
        let id = self.subscriptions.created;
        let uri = format!("{SUBSCRIPTIONS}/{id}");
        remove_credentials(&mut document);
        document["@odata.id"] = uri.as_str().into();
        document["@odata.type"] = "#EventDestination.v1_13_0.EventDestination".into();
        document["Id"] = id.to_string().into();
        let reply = Reply::json(StatusCode::CREATED, &document).header(header::LOCATION, &uri);
        self.subscriptions.members.insert(id, document);
        Ok(reply.after_write(&self.config))
    }

    pub(super) fn unsubscribe(&mut self, id: u64) -> Reply {
        self.subscriptions.members.remove(&id);
        Reply::empty(StatusCode::NO_CONTENT)
    }
}
