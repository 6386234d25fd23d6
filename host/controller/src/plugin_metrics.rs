//! The series that plugins record for their gauges and counters.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use davit_contract::{Metric, MetricSource, Sample};
use parking_lot::Mutex;

const MAX_SERIES: usize = 100_000;
/// The limit for each value of a metric's first label, so that one machine cannot use up its plugin's series.
const MAX_SERIES_PER_GROUP: usize = 1000;
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);

/// The series of each plugin, by the plugin's name. They outlast a swap of versions.
#[derive(Default)]
pub struct PluginMetrics(Mutex<HashMap<String, Series>>);

#[derive(Default)]
struct Series {
    /// The metric's name and then the values of its labels, with the value and the time at which the series ends.
    points: BTreeMap<Vec<String>, (f64, Option<Instant>)>,
    swept: Option<Instant>,
}

impl PluginMetrics {
    /// Records samples that the gate has checked against `declared`.
    pub(crate) fn record(&self, plugin: &str, declared: &[Metric], samples: Vec<Sample>, now: Instant) {
        let mut plugins = self.0.lock();
        let series = plugins.entry(plugin.into()).or_default();
        series.sweep(now);
        for Sample { metric, labels, value } in samples {
            let Some(declared) = declared.iter().find(|it| it.name == metric) else { continue };
            let key: Vec<_> = [metric].into_iter().chain(labels).collect();
            let before = match series.points.get(&key) {
                Some((total, _)) if matches!(declared.source, MetricSource::Counter(_)) => *total,
                None if series.is_full(&key) => continue,
                _ => 0.0,
            };
            let lifetime = declared.recorded().and_then(|it| it.lifetime_ms).map(Duration::from_millis);
            series.points.insert(key, (before + value, lifetime.and_then(|lifetime| now.checked_add(lifetime))));
        }
    }

    /// The values of the labels, and the value, of each series of a metric.
    pub fn series(&self, plugin: &str, metric: &str, now: Instant) -> Vec<(Vec<String>, f64)> {
        let (plugins, name) = (self.0.lock(), [metric.to_owned()]);
        let points = plugins.get(plugin).into_iter().flat_map(|series| series.starting_with(&name));
        points
            .filter(|(_, (_, end))| end.is_none_or(|end| now < end))
            .map(|(key, (value, _))| (key[1..].into(), *value))
            .collect()
    }

    pub(crate) fn forget(&self, plugin: &str) {
        self.0.lock().remove(plugin);
    }
}

impl Series {
    fn starting_with<'a>(
        &'a self,
        prefix: &'a [String],
    ) -> impl Iterator<Item = (&'a Vec<String>, &'a (f64, Option<Instant>))> {
        self.points.range(prefix.to_vec()..).take_while(move |(key, _)| key.starts_with(prefix))
    }

    fn is_full(&self, key: &[String]) -> bool {
        self.points.len() >= MAX_SERIES || self.starting_with(&key[..key.len().min(2)]).count() >= MAX_SERIES_PER_GROUP
    }

    fn sweep(&mut self, now: Instant) {
        if self.swept.is_none_or(|swept| now >= swept + SWEEP_INTERVAL) {
            self.points.retain(|_, (_, end)| end.is_none_or(|end| now < end));
            self.swept = Some(now);
        }
    }
}

#[cfg(test)]
mod tests {
    use davit_contract::Recorded;

    use super::*;

    #[test]
    fn one_machine_cannot_crowd_out_another_and_its_series_end() {
        let recorded = Recorded { lifetime_ms: Some(60_000), ..Recorded::with_labels(["machine", "id"]) };
        let (declared, metrics, start) =
            ([Metric::new("m", "", MetricSource::Counter(recorded))], PluginMetrics::default(), Instant::now());
        let sample = |machine: &str, id: usize| Sample {
            metric: "m".into(),
            labels: vec![machine.into(), id.to_string()],
            value: 1.0,
        };
        metrics.record(
            "p",
            &declared,
            (0..2000).map(|id| sample("a", id)).chain([sample("b", 0), sample("b", 0)]).collect(),
            start,
        );
        let series = metrics.series("p", "m", start);
        assert_eq!((series.len(), series.last()), (1001, Some(&(vec!["b".into(), "0".into()], 2.0))));

        let later = start + Duration::from_secs(60);
        assert_eq!(metrics.series("p", "m", later), []);
        metrics.record("p", &declared, vec![sample("a", 1999)], later);
        assert_eq!(metrics.series("p", "m", later).len(), 1);
    }
}
