//! Reads an object's Events, which outlast the leader's memory.

use anyhow::Result;
use davit_api::Sentence;
use davit_common::kubernetes::explain;
use davit_contract::ObjectRef;
use jiff::Timestamp;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams},
};
use serde::Deserialize;

/// Where the Events of a cluster-scoped object are kept.
const CLUSTER_EVENTS: &str = "default";
/// The start of the message of an Event that stands for several with different messages, and has only the last.
const COMBINED: &str = "(combined from similar events): ";

/// An Event at one of its times. Of a repeated one, the API server keeps only the first time and the last.
pub struct Occurrence {
    pub sentence: Sentence,
    /// How many repeats this stands for.
    pub count: u64,
}

/// Returns the occurrences in the order in which their Events were last written, or `None` if the caller may not.
pub async fn of(client: &Client, object: &ObjectRef) -> Result<Option<Vec<Occurrence>>> {
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", "Event"));
    let namespace = object.namespace.as_deref().unwrap_or(CLUSTER_EVENTS);
    let fields = format!("involvedObject.kind={},involvedObject.name={}", object.kind.kind, object.name);
    let events = Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &resource);
    let mut events = match events.list(&ListParams::default().fields(&fields)).await {
        Err(kube::Error::Api(refusal)) if refusal.code == 403 => return Ok(None),
        listed => listed.map_err(explain)?.items,
    };
    // The times are whole seconds, so the resourceVersion orders those of one second.
    events.sort_by_key(|event| event.metadata.resource_version.as_ref().and_then(|it| it.parse::<u64>().ok()));
    Ok(Some(events.iter().filter_map(occurrences).flatten().collect()))
}

fn occurrences(event: &DynamicObject) -> Option<Vec<Occurrence>> {
    let created = Timestamp::from_second(event.metadata.creation_timestamp.as_ref()?.0.as_second()).ok()?;
    let (_, last) = Sentence::of_event(&event.data, created)?;
    if let Some(text) = last.text.strip_prefix(COMBINED) {
        return Some(vec![Occurrence { sentence: Sentence { text: text.into(), ..last.clone() }, count: 1 }]);
    }
    let repeats = event.data["count"].as_u64().unwrap_or_default().saturating_sub(1);
    let first = Timestamp::deserialize(&event.data["firstTimestamp"]).ok().filter(|_| repeats > 0);
    let first = first.map(|time| Occurrence { sentence: Sentence { time, ..last.clone() }, count: 1 });
    Some(first.into_iter().chain([Occurrence { sentence: last, count: repeats.max(1) }]).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_repeated_event_has_two_times_and_a_combined_one_only_its_last() {
        let told = |message: &str| {
            let (first, last) = ("2027-01-01T01:00:00Z", "2027-01-01T02:00:00Z");
            let about = json!({"apiVersion": "v1", "kind": "Node", "name": "a"});
            let event = json!({"metadata": {"creationTimestamp": first}, "involvedObject": about, "message": message, "count": 5, "firstTimestamp": first, "lastTimestamp": last});
            let found = occurrences(&serde_json::from_value(event).unwrap()).unwrap();
            Vec::from_iter(
                found.iter().map(|it| format!("{} {} {}", it.sentence.time.strftime("%H"), it.sentence.text, it.count)),
            )
        };
        assert_eq!(told("on"), ["01 on 1", "02 on 4"]);
        assert_eq!(told(&format!("{COMBINED}bound")), ["02 bound 1"]);
    }
}
