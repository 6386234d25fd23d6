//! Turns events and metric reports into samples of metal-operator's two metrics. No I/O.

use davit_sdk::{
    metrics::{Metric, MetricSource, Recorded, Sample},
    redfish,
};
use serde_json::Value;

const READING: &str = "redfish_monitor_reading";
const ALERT: &str = "redfish_event_alert";
const READING_LIFETIME_MS: u64 = 600_000;
/// The host keeps no more series than this for one BMC.
const MAX_SAMPLES: usize = 1000;
/// Four such labels and a BMC's name stay within the host's limit for a sample.
const MAX_LABEL_BYTES: usize = 190;

pub fn declared() -> Vec<Metric> {
    let reading = Recorded {
        lifetime_ms: Some(READING_LIFETIME_MS),
        ..Recorded::with_labels(["hostname", "metric_id", "type", "unit", "origin_context"])
    };
    let alert = Recorded::with_labels(["hostname", "severity", "message_id", "component"]);
    vec![
        Metric::new(READING, "The latest value in a BMC's metric reports", MetricSource::Gauge(reading)),
        Metric::new(ALERT, "Events that a BMC has sent", MetricSource::Counter(alert)),
    ]
}

pub fn of_report(bmc: &str, report: &Value) -> Vec<Sample> {
    let reading = |it: &Value| {
        let value = it["MetricValue"].as_str()?.trim().parse().ok().filter(|value: &f64| value.is_finite())?;
        let id = text(&it["MetricId"]).unwrap_or_default();
        let kind = text(&it["MetricValueKind"]).unwrap_or(if id.to_lowercase().contains("temp") {
            "Temperature"
        } else {
            "Gauge"
        });
        Some(sample(
            READING,
            bmc,
            &[id, kind, text(&it["Units"]).unwrap_or("seconds"), text(&it["MetricProperty"]).unwrap_or_default()],
            value,
        ))
    };
    items(&report["MetricValues"]).iter().filter_map(reading).take(MAX_SAMPLES).collect()
}

pub fn of_alerts(bmc: &str, event: &Value) -> Vec<Sample> {
    let alert = |it: &Value| {
        let either = |first: &str, second: &str| text(&it[first]).or(text(&it[second])).unwrap_or_default();
        let origin = redfish::link(&it["OriginOfCondition"]).or(text(&it["OriginOfCondition"]));
        let component =
            origin.and_then(|origin| origin.rsplit('/').find(|segment| !segment.is_empty())).unwrap_or("system");
        sample(ALERT, bmc, &[either("MessageSeverity", "Severity"), either("MessageId", "EventId"), component], 1.0)
    };
    let records = Some(items(&event["Events"])).filter(|events| !events.is_empty()).unwrap_or(items(&event["Alerts"]));
    records.iter().take(MAX_SAMPLES).map(alert).collect()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(property: &Value) -> Option<&str> {
    property.as_str().filter(|text| !text.is_empty())
}

fn sample(metric: &str, bmc: &str, labels: &[&str], value: f64) -> Sample {
    let cut = labels.iter().map(|label| &label[..label.floor_char_boundary(MAX_LABEL_BYTES)]);
    Sample { metric: metric.into(), labels: [bmc].into_iter().chain(cut).map(Into::into).collect(), value }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn older_property_names_count_and_values_that_are_no_numbers_do_not() {
        let alerts = of_alerts(
            "b",
            &json!({"Alerts": [{"Severity": "Critical", "EventId": "7", "OriginOfCondition": "/Fans/3/"}, {}]}),
        );
        assert_eq!(Vec::from_iter(alerts.iter().map(|it| it.labels.join(","))), ["b,Critical,7,3", "b,,,system"]);
        let values = ["NaN", "hot", "41.5"].map(|value| json!({"MetricId": "CpuTemp", "MetricValue": value}));
        assert_eq!(
            of_report("b", &json!({"MetricValues": values})),
            [sample(READING, "b", &["CpuTemp", "Temperature", "seconds", ""], 41.5)]
        );
    }
}
