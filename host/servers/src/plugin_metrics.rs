//! Works out the series of the metrics that a plugin's manifest declares.

use std::{collections::BTreeMap, time::Instant};

use davit_contract::{Each, FromObjects, Metric, MetricSource, Query};
use davit_controller::{PluginVersion, Runtime};
use serde_json::Value;

/// Labels by name and value.
pub type OwnedLabels = Vec<(String, String)>;

pub fn series(runtime: &Runtime, version: &PluginVersion, metric: &Metric) -> Vec<(OwnedLabels, f64)> {
    match &metric.source {
        MetricSource::Gauge(declared) | MetricSource::Counter(declared) => {
            let mut recorded = runtime.plugin_metrics.series(version.name(), &metric.name, Instant::now());
            // An earlier version of the plugin may have had other labels.
            recorded.retain(|(values, _)| values.len() == declared.labels.len());
            let name =
                |values: Vec<String>| declared.labels.iter().zip(values).map(|(name, it)| (name.clone(), it)).collect();
            recorded.into_iter().map(|(values, value)| (name(values), value)).collect()
        }
        MetricSource::Objects(source) => {
            let objects = version.cache(&source.kind).store().find(&Query::all(source.kind.clone()));
            objects
                .iter()
                .flat_map(|json| of_object(source, &serde_json::from_slice(json).unwrap_or_default()))
                .collect()
        }
    }
}

fn of_object(source: &FromObjects, object: &Value) -> Vec<(OwnedLabels, f64)> {
    let with = |more: OwnedLabels| [labels_at(&source.labels, object), more].concat();
    match &source.each {
        None => vec![(with(Vec::new()), 1.0)],
        Some(Each::Item { list, labels }) => {
            let items = object.pointer(list).and_then(Value::as_array).into_iter().flatten();
            items.map(|item| (with(labels_at(labels, item)), 1.0)).collect()
        }
        Some(Each::State { label: name, field, values }) => {
            let current = text_at(object, field);
            values
                .iter()
                .map(|value| (with(vec![(name.clone(), value.clone())]), u8::from(*value == current).into()))
                .collect()
        }
    }
}

fn labels_at(pointers: &BTreeMap<String, String>, object: &Value) -> OwnedLabels {
    pointers.iter().map(|(name, pointer)| (name.clone(), text_at(object, pointer))).collect()
}

fn text_at(object: &Value, pointer: &str) -> String {
    match object.pointer(pointer) {
        Some(Value::String(text)) => text.clone(),
        Some(scalar @ (Value::Bool(_) | Value::Number(_))) => scalar.to_string(),
        _ => String::new(),
    }
}
