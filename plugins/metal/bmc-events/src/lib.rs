//! Subscribes to each BMC's events and metric reports. An event has the host poll that BMC at once.
//!
//! Anybody can post an event, so nothing that it says is believed beyond the two metrics.

mod receiver;
mod samples;
mod subscriptions;

use std::time::Duration;

use davit_sdk::{
    Cause, Controller, Flag, Listener, Manifest, Next, ObjectRef, ObjectRule, Plugin, Resource, Result, Setting,
    SettingType::{Number, Text},
    Verb, Watch, event, http,
    redfish::{Method, RedfishRule},
    runtime,
};
use metal_api::{Bmc, BmcSecret, Endpoint, bmc_reset, operation};
use metal_machine::access;
use serde::Deserialize;

pub struct BmcEvents;

davit_sdk::export!(BmcEvents);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    insecure: bool,
    event_url: String,
    #[serde(deserialize_with = "runtime::duration")]
    bmc_reset_waiting_interval: Duration,
}

/// What a subscription delivers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Feed {
    Alerts,
    MetricReports,
}

impl Feed {
    const ALL: [Self; 2] = [Self::MetricReports, Self::Alerts];

    /// The path that a BMC posts to, up to the BMC's name.
    fn route(self) -> &'static str {
        match self {
            Self::Alerts => "/serverevents/alerts/",
            Self::MetricReports => "/serverevents/metricsreport/",
        }
    }
}

impl Plugin for BmcEvents {
    type Settings = Settings;

    fn manifest() -> Manifest {
        let own = [ObjectRule::new(Bmc::KIND, [Verb::Read, Verb::Patch, Verb::PatchStatus]), event::permission()];
        let fields = [
            "/spec",
            "/status/ip",
            "/status/state",
            "/status/lastResetTime",
            "/metadata/deletionTimestamp",
            operation::FIELD,
            receiver::LAST_EVENT_FIELD,
        ];
        Manifest {
            settings: vec![
                access::insecure_setting(),
                bmc_reset::waiting_setting(),
                Setting::new("event-protocol", Text, "The scheme of the default event URL").or("http"),
                Setting::new("event-address", Text, "The host of the default event URL").or_env("EVENT_ADDRESS"),
                Setting::new("event-port", Number, "The port that receives events by default").or("10001"),
                Setting::new(
                    "event-url",
                    Text,
                    "Where BMCs post their events; or set EVENT_ADDRESS. Without either, events are off",
                )
                .or("$(event-protocol)://$(event-address):$(event-port)")
                .required(),
                Setting::new("event-bind-address", Text, "Where events are received, as host:port")
                    .or(":$(event-port)"),
            ],
            flags: vec![Flag::enabling("event-url")],
            objects: own.into_iter().chain(access::permissions()).collect(),
            redfish: vec![
                RedfishRule::new(Method::Get, "/redfish/**"),
                RedfishRule::new(Method::Post, "/redfish/v1/EventService/*"),
                RedfishRule::new(Method::Delete, "/redfish/v1/EventService/*/*"),
            ],
            watches: [Bmc::KIND, Endpoint::KIND, BmcSecret::KIND].map(Watch::new).into(),
            controllers: vec![Controller::on_fields(Bmc::KIND, fields)],
            listeners: vec![Listener {
                name: "events".into(),
                address: "$(event-bind-address)".into(),
                max_body_bytes: 1 << 20,
                writes: vec![ObjectRule::new(Bmc::KIND, [Verb::Patch])],
            }],
            metrics: samples::declared(),
            warnings: vec![access::insecure_warning()],
            ..davit_sdk::manifest!()
        }
    }

    fn check(settings: &Settings) -> Result<(), String> {
        let is_url = ["http://", "https://"].iter().any(|scheme| settings.event_url.starts_with(scheme));
        is_url.then_some(()).ok_or("event-url must start with http:// or https://".into())
    }

    fn reconcile(key: &ObjectRef, _: Cause) -> Result<Next> {
        subscriptions::reconcile(&key.name, &runtime::settings()?)
    }

    fn handle(request: http::Request) -> http::Response {
        receiver::serve(&request)
    }
}
