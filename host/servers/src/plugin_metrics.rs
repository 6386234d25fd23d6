//! Works out the series of the metrics that a plugin's manifest declares.

use std::{
    collections::{BTreeMap, HashSet},
    fmt,
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::Instant,
};

use davit_contract::{Each, FromObjects, Metric, Recorded};
use davit_controller::{PluginVersion, Runtime};
use prometheus_client::{
    encoding::{EncodeMetric, MetricEncoder},
    metrics::MetricType,
};
use serde::de::DeserializeSeed;
use serde_json::Value;

use crate::pick::Pick;

/// Labels by name and value.
pub type OwnedLabels = Vec<(String, String)>;

pub fn recorded(runtime: &Runtime, plugin: &str, metric: &Metric, declared: &Recorded) -> Vec<(OwnedLabels, f64)> {
    let mut recorded = runtime.plugin_metrics.series(plugin, &metric.name, Instant::now());
    // An earlier version of the plugin may have had other labels.
    recorded.retain(|(values, _)| values.len() == declared.labels.len());
    let name = |values: Vec<String>| declared.labels.iter().zip(values).map(|(name, it)| (name.clone(), it)).collect();
    recorded.into_iter().map(|(values, value)| (name(values), value)).collect()
}

/// A gauge with series for each object. It is written object by object, since a fleet has hundreds of thousands.
pub struct ObjectGauge {
    pub version: Arc<PluginVersion>,
    pub source: FromObjects,
}

impl fmt::Debug for ObjectGauge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}

impl EncodeMetric for ObjectGauge {
    fn encode(&self, mut encoder: MetricEncoder) -> fmt::Result {
        let (cache, pick) = (self.version.cache(&self.source.kind), Pick::new(pointers(&self.source)));
        let (keys, hasher, mut written) = (cache.store().keys(), RandomState::new(), HashSet::new());
        // Of series with the same labels, the last object's counts.
        for key in keys.iter().rev() {
            let Some(json) = cache.store().get(key) else { continue };
            let object = pick.deserialize(&mut serde_json::Deserializer::from_slice(&json)).unwrap_or_default();
            for (labels, value) in of_object(&self.source, &object) {
                if written.insert(hasher.hash_one(&labels)) {
                    encoder.encode_family(&labels)?.encode_gauge(&value)?;
                }
            }
        }
        Ok(())
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Gauge
    }

    fn is_empty(&self) -> bool {
        self.version.cache(&self.source.kind).store().size() == 0
    }
}

/// The fields of an object that its series depend on.
fn pointers(source: &FromObjects) -> impl Iterator<Item = &str> {
    let each = source.each.iter().map(|(Each::Item { list: field, .. } | Each::State { field, .. })| field);
    source.labels.values().chain(each).map(String::as_str)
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
