//! The Events that tell what happened to a Plugin.

use davit_api::{Plugin, PluginStatus};
use davit_contract::{Change, Kind, Resource, Write};
use davit_sandbox::Digest;
use jiff::Timestamp;
use serde_json::json;

const EVENT: Kind = Kind::new("v1", "Event");
/// The API server takes the Events of a cluster-scoped object only in this namespace.
const NAMESPACE: &str = "default";

/// Returns the Event for a plugin whose status has become `after`, if that is news.
pub fn for_change(plugin: &Plugin, after: &PluginStatus, now: Timestamp) -> Option<Write> {
    let gist = |status: &PluginStatus| {
        let ready = status.conditions.get("Ready")?;
        Some((ready.reason.clone(), ready.observed_generation, status.digest.clone()))
    };
    let ready = after.conditions.get("Ready").filter(|_| gist(after) != gist(&plugin.status))?;
    // Each start of the operator would otherwise bring an Event for every bundled plugin.
    if plugin.spec.source.is_none() && !matches!(ready.reason.as_str(), "Crashing" | "Refused") {
        return None;
    }
    // The name is the same for the same news, so a plugin that crashes now and then makes one Event and not a flood.
    let identity =
        Digest::of(json!([plugin.metadata.uid, ready.reason, plugin.metadata.generation]).to_string().as_bytes());
    let target = EVENT.object(Some(NAMESPACE), &format!("{}.{}", plugin.name(), &identity.to_string()[7..23]));
    let event = json!({
        "metadata": {"name": target.name},
        "involvedObject": plugin.full_ref(),
        "type": if ready.holds() { "Normal" } else { "Warning" },
        "reason": ready.reason,
        "message": ready.message,
        "source": {"component": "davit"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    });
    Some(Write { target, change: Change::Create(event) })
}
