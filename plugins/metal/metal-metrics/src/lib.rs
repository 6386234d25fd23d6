//! Declares metal-operator's gauges of Servers, and the counts that the alerts use. The host derives them from its
//! caches, so the plugin is never called.

use davit_sdk::{
    Kind, Manifest, NoSettings, ObjectRule, Plugin, Resource, Verb, Watch, feature,
    metrics::{Each, FromObjects, Metric, MetricSource},
};
use metal_api::{
    BiosSettings, BiosSettingsSet, BiosVersion, BiosVersionSet, Bmc, BmcSettings, BmcSettingsSet, BmcUser, BmcVersion,
    BmcVersionSet, ComponentVersion, ComponentVersionSet, Endpoint, Server, ServerClaim, ServerMaintenance,
};

const STATES: [&str; 9] =
    ["Initial", "Discovery", "Available", "Reserved", "Released", "Maintenance", "Parked", "Cleaning", "Error"];
const POWER_STATES: [&str; 5] = ["On", "Off", "Paused", "PoweringOn", "PoweringOff"];

const STATE: &str = "/status/state";
const READY: &str = "/status/conditions/*[type=Ready]/reason";
const BLOCKED: &str = "/status/conditions/*[type=Blocked]/reason";
const HEALTHY: &str = "/status/conditions/*[type=Healthy]/reason";

const FLOWS: [Kind; 5] =
    [BiosSettings::KIND, BiosVersion::KIND, BmcSettings::KIND, BmcVersion::KIND, ComponentVersion::KIND];
const SETS: [Kind; 5] =
    [BiosSettingsSet::KIND, BiosVersionSet::KIND, BmcSettingsSet::KIND, BmcVersionSet::KIND, ComponentVersionSet::KIND];
const OTHERS: [Kind; 5] = [Bmc::KIND, BmcUser::KIND, Endpoint::KIND, ServerClaim::KIND, ServerMaintenance::KIND];

pub struct MetalMetrics;

davit_sdk::export!(MetalMetrics);

impl Plugin for MetalMetrics {
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        let labels = [("condition_type".into(), "/type".into()), ("status".into(), "/status".into())].into();
        let conditions = Each::Item { list: "/status/conditions".into(), labels };
        let watches = watches();
        Manifest {
            objects: watches.iter().map(|watch| ObjectRule::new(watch.kind.clone(), [Verb::Read])).collect(),
            watches,
            requires: vec![feature::INDEX_FILTER.into()],
            metrics: vec![
                gauge(
                    "metal_server_state",
                    "1 for a Server's state, and 0 for the others",
                    one_of("state", STATE, &STATES),
                ),
                gauge(
                    "metal_server_power_state",
                    "1 for a Server's power state, and 0 for the others",
                    one_of("power_state", "/status/powerState", &POWER_STATES),
                ),
                gauge("metal_server_condition_status", "1 for each condition of a Server", conditions),
            ],
            ..davit_sdk::manifest!()
        }
    }
}

/// Counts each kind by why its objects are not ready. metal-operator's CRDs lack some of the kinds.
fn watches() -> Vec<Watch> {
    let counted = |kind| Watch::new(kind).tally(READY).tally(BLOCKED);
    let flows = FLOWS.map(|kind| counted(kind).tally(STATE));
    let others = SETS.into_iter().chain(OTHERS).map(counted).chain(flows).map(Watch::optional);
    [counted(Server::KIND).tally(HEALTHY)].into_iter().chain(others).collect()
}

fn gauge(name: &str, help: &str, each: Each) -> Metric {
    let labels = [("server".into(), "/metadata/name".into())].into();
    Metric::new(name, help, MetricSource::Objects(FromObjects { kind: Server::KIND, labels, each: Some(each) }))
}

fn one_of(label: &str, field: &str, values: &[&str]) -> Each {
    Each::State { label: label.into(), field: field.into(), values: values.iter().map(|it| (*it).into()).collect() }
}
