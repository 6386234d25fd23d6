//! The metrics that a plugin adds to the operator's `/metrics`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::Kind;

/// The beginnings of the names of the operator's own metrics.
const RESERVED: [&str; 5] = ["davit_", "workqueue_", "controller_runtime_", "rest_client_", "leader_election_"];

/// A metric of the plugin's own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Metric {
    /// The metric's name in Prometheus. The host appends `_total` to a counter's.
    pub name: String,
    /// One line that explains the metric.
    pub help: String,
    /// Where the metric's series come from.
    pub source: MetricSource,
}

/// Where a metric's series come from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum MetricSource {
    /// Each sample of `metrics.record` sets its series.
    Gauge(Recorded),
    /// Each sample of `metrics.record` adds to its series.
    Counter(Recorded),
    /// The host derives a gauge from a cache at each scrape, without calling the plugin.
    Objects(FromObjects),
}

/// The series of a metric that the plugin records. The host keeps them only in memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Recorded {
    /// The names of the labels. The host limits the series for each value of the first, so put the machine there.
    pub labels: Vec<String>,
    /// How long a series is shown after its last sample, in milliseconds. If absent, it stays.
    pub lifetime_ms: Option<u64>,
}

/// A series for each cached object of a kind, whose value is 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FromObjects {
    /// A watched kind that the plugin may read, and that holds no secrets.
    pub kind: Kind,
    /// The labels, each with a JSON pointer to its value in the object.
    pub labels: BTreeMap<String, String>,
    /// Gives an object several series.
    pub each: Option<Each>,
}

/// The way in which one object gets several series.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Each {
    /// A series for each item of the list at the pointer `list`. The pointers of these further labels start at the item.
    Item { list: String, labels: BTreeMap<String, String> },
    /// A series for each of `values`, under this label. It is 1 for the value at the pointer `field`, and otherwise 0.
    State { label: String, field: String, values: Vec<String> },
}

/// One sample for `metrics.record`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sample {
    /// The name of a gauge or a counter in the manifest.
    pub metric: String,
    /// The values of the metric's labels, in their order. Together they may take 1,024 bytes.
    pub labels: Vec<String>,
    /// The gauge's value, or what to add to the counter.
    pub value: f64,
}

impl Metric {
    pub fn new(name: &str, help: &str, source: MetricSource) -> Self {
        Self { name: name.into(), help: help.into(), source }
    }

    pub fn recorded(&self) -> Option<&Recorded> {
        match &self.source {
            MetricSource::Gauge(recorded) | MetricSource::Counter(recorded) => Some(recorded),
            MetricSource::Objects(_) => None,
        }
    }

    /// Whether the names and the help can be served as they are. One bad line makes Prometheus refuse a whole scrape.
    pub(crate) fn is_well_formed(&self) -> bool {
        let mut labels: Vec<_> = match &self.source {
            MetricSource::Gauge(recorded) | MetricSource::Counter(recorded) => recorded.labels.iter().collect(),
            MetricSource::Objects(FromObjects { labels, each, .. }) => match each {
                None => labels.keys().collect(),
                Some(Each::Item { labels: more, .. }) => labels.keys().chain(more.keys()).collect(),
                Some(Each::State { label, .. }) => labels.keys().chain([label]).collect(),
            },
        };
        labels.sort();
        let is_name = |name: &String| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        labels.windows(2).all(|pair| pair[0] != pair[1])
            && labels.into_iter().chain([&self.name]).all(is_name)
            && !self.name.ends_with("_total")
            && !RESERVED.iter().any(|prefix| self.name.starts_with(prefix))
            && !self.help.contains(|c: char| c.is_control() || c == '\\')
    }
}

impl Recorded {
    pub fn with_labels<const N: usize>(labels: [&str; N]) -> Self {
        Self { labels: labels.map(str::to_owned).into(), lifetime_ms: None }
    }
}
