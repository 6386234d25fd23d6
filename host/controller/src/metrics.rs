//! The metrics that are counted as reconciles end, under controller-runtime's names.

use std::time::Duration;

use davit_contract::Kind;
use davit_services::{Fault, Outcome};
use prometheus_client::{
    metrics::{counter::Counter, family::Family, histogram::Histogram},
    registry::Registry,
};

const BUCKET_SECONDS: [f64; 13] = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0, 120.0];

/// The names and values of a sample's labels.
pub type Labels = Vec<(&'static str, String)>;
type Counters = Family<Labels, Counter>;
type Histograms = Family<Labels, Histogram, fn() -> Histogram>;

pub fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.map(|(name, value)| (name, value.to_owned())).into()
}

/// The labels of a controller's metrics. controller-runtime names a controller, and its queue, after its kind.
pub fn controller_labels(plugin: &str, kind: &Kind) -> Labels {
    let name = kind.kind.to_lowercase();
    labels([("controller", &name), ("name", &name), ("plugin", plugin)])
}

pub struct ReconcileMetrics {
    reconciles: Counters,
    errors: Counters,
    terminal_errors: Counters,
    panics: Counters,
    retries: Counters,
    dropped_events: Counters,
    durations: Histograms,
    waits: Histograms,
}

impl Default for ReconcileMetrics {
    fn default() -> Self {
        let histograms = || Histograms::new_with_constructor(|| Histogram::new(BUCKET_SECONDS));
        let [reconciles, errors, terminal_errors, panics, retries, dropped_events] =
            std::array::from_fn(|_| Counters::default());
        Self {
            reconciles,
            errors,
            terminal_errors,
            panics,
            retries,
            dropped_events,
            durations: histograms(),
            waits: histograms(),
        }
    }
}

impl ReconcileMetrics {
    pub(crate) fn count(
        &self,
        plugin: &str,
        kind: &Kind,
        result: &Result<Outcome, Fault>,
        waited: Duration,
        took: Duration,
    ) {
        let mut labels = controller_labels(plugin, kind);
        let (name, counted): (_, &[&Counters]) = match result {
            Ok(Outcome::Done) => ("success", &[]),
            Ok(Outcome::AgainAfter(_)) => ("requeue_after", &[]),
            Ok(Outcome::Transient(_)) => ("error", &[&self.errors, &self.retries]),
            Ok(Outcome::Terminal(_)) => ("error", &[&self.errors, &self.terminal_errors]),
            Err(_) => ("error", &[&self.errors, &self.retries, &self.panics]),
        };
        // Every error counter is created at zero, since Prometheus' `rate` cannot see a counter's first sample.
        for counters in [&self.errors, &self.terminal_errors, &self.panics, &self.retries] {
            counters.get_or_create(&labels).inc_by(counted.iter().any(|it| std::ptr::eq(*it, counters)).into());
        }
        self.durations.get_or_create(&labels).observe(took.as_secs_f64());
        self.waits.get_or_create(&labels).observe(waited.as_secs_f64());
        labels.push(("result", name.into()));
        self.reconciles.get_or_create(&labels).inc();
    }

    pub(crate) fn count_dropped_event(&self, plugin: &str) {
        self.dropped_events.get_or_create(&labels([("plugin", plugin)])).inc();
    }

    pub fn register(&self, registry: &mut Registry) {
        for (name, help, counters) in [
            ("controller_runtime_reconcile", "Reconciles, by result", &self.reconciles),
            ("controller_runtime_reconcile_errors", "Reconciles that failed", &self.errors),
            ("controller_runtime_terminal_reconcile_errors", "Reconciles that gave up", &self.terminal_errors),
            ("controller_runtime_reconcile_panics", "Calls that the host stopped", &self.panics),
            ("workqueue_retries", "Keys that were queued again with backoff", &self.retries),
            ("davit_events_dropped", "Kubernetes Events that were beyond a limit", &self.dropped_events),
        ] {
            registry.register(name, help, counters.clone());
        }
        for (name, help, histograms) in [
            ("controller_runtime_reconcile_time_seconds", "How long reconciles take", &self.durations),
            ("workqueue_work_duration_seconds", "How long reconciles take", &self.durations),
            ("workqueue_queue_duration_seconds", "How long keys are due before they start", &self.waits),
        ] {
            registry.register(name, help, histograms.clone());
        }
    }
}
