//! Queues events and metric reports for the subscriptions that asked for them.

use std::collections::VecDeque;
use std::fmt::Display;
use std::time::Duration;

use serde_json::{Value, json};

use super::Service;
use super::subscription::Format;
use crate::{PowerState, machine::Machine};

/// Bounds the memory of a service whose events nobody takes.
const MAX_QUEUED: usize = 1024;

/// An event or a metric report that waits to be posted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueuedEvent {
    /// The subscription's `Destination`.
    pub destination: String,
    /// The `Event` or `MetricReport` document.
    pub body: Value,
}

#[derive(Default)]
pub(super) struct Events {
    queue: VecDeque<QueuedEvent>,
    /// How many events and reports have been raised. It also serves as their id.
    raised: u64,
}

impl Service {
    /// Queues an event for each `Event` subscription. `origin_of_condition` is the URI of a resource.
    pub fn raise_alert(&mut self, message_id: &str, severity: &str, origin_of_condition: &str) {
        self.raise(json!({
            "MessageId": message_id,
            "MessageSeverity": severity,
            "OriginOfCondition": { "@odata.id": origin_of_condition },
        }));
    }

    /// Queues one report with these metric ids and values for each `MetricReport` subscription.
    pub fn report_metrics(&mut self, readings: &[(&str, impl Display)]) {
        let values = readings.iter().map(|(id, value)| json!({ "MetricId": id, "MetricValue": value.to_string() }));
        let report = json!({
            "@odata.id": "/redfish/v1/TelemetryService/MetricReports/Readings",
            "@odata.type": "#MetricReport.v1_4_2.MetricReport",
            "Id": "Readings",
            "Name": "Metric Report",
            "MetricValues": values.collect::<Value>(),
        });
        self.publish(Format::MetricReport, &report);
    }

    /// Takes the queued events, oldest first. A [`crate::RunningBmc`] takes and posts them by itself.
    pub fn take_events(&mut self) -> Vec<QueuedEvent> {
        self.take_events_if(|_| true)
    }

    pub(crate) fn take_events_if(&mut self, wanted: impl Fn(&QueuedEvent) -> bool) -> Vec<QueuedEvent> {
        let (taken, kept): (Vec<_>, Vec<_>) = self.events.queue.drain(..).partition(wanted);
        self.events.queue = kept.into();
        taken
    }

    pub(crate) fn events_raised(&self) -> u64 {
        self.events.raised
    }

    /// When a timer next changes a power state, if a subscription would hear of it.
    pub(crate) fn next_power_event(&self) -> Option<Duration> {
        self.subscriptions.receivers(Format::Event).next()?;
        self.machines.iter().filter_map(Machine::next_power_change).min()
    }

    /// Raises an event for each power state that a machine has entered since the last call.
    pub(super) fn raise_power_events(&mut self) {
        for system in 0..self.machines.len() {
            for state in self.machines[system].take_power_changes() {
                let record = power_record(&self.machines[system].system.uri, state);
                self.raise(record);
            }
        }
    }

    fn raise(&mut self, mut record: Value) {
        let id = (self.events.raised + 1).to_string();
        record["MemberId"] = "0".into();
        record["EventId"] = id.as_str().into();
        // The schema requires this deprecated property.
        record["EventType"] = "Other".into();
        let event = json!({ "@odata.type": "#Event.v1_7_0.Event", "Id": id, "Name": "Event", "Events": [record] });
        self.publish(Format::Event, &event);
    }

    fn publish(&mut self, format: Format, payload: &Value) {
        self.events.raised += 1;
        for (destination, context) in self.subscriptions.receivers(format) {
            let mut body = payload.clone();
            if let Some(context) = context {
                body["Context"] = context.into();
            }
            if self.events.queue.len() == MAX_QUEUED {
                self.events.queue.pop_front();
            }
            self.events.queue.push_back(QueuedEvent { destination: destination.to_owned(), body });
        }
    }
}

/// The message of Redfish's `ResourceEvent` registry for a power state.
fn power_record(system: &str, state: PowerState) -> Value {
    let (id, text) = match state {
        PowerState::On => ("ResourcePoweredOn", "has powered on"),
        PowerState::Off => ("ResourcePoweredOff", "has powered off"),
        PowerState::PoweringOn => ("ResourcePoweringOn", "is powering on"),
        PowerState::PoweringOff => ("ResourcePoweringOff", "is powering off"),
    };
    json!({
        "MessageId": format!("ResourceEvent.1.3.{id}"),
        "Message": format!("The resource '{system}' {text}."),
        "MessageArgs": [system],
        "MessageSeverity": "OK",
        "OriginOfCondition": { "@odata.id": system },
    })
}
