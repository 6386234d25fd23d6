//! Records the gauges and counters that the manifest declares.

pub use davit_contract::{Each, FromObjects, Metric, MetricSource, Recorded, Sample};

use crate::bindings::{davit::operator::metrics as host, encode};

pub fn record(samples: &[Sample]) {
    host::record(&encode(&samples));
}

/// Adds one to a counter.
pub fn count(metric: &str, labels: &[&str]) {
    record(&[Sample { metric: metric.into(), labels: labels.iter().map(|it| (*it).into()).collect(), value: 1.0 }]);
}
