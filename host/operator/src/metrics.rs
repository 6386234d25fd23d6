//! `/metrics`, in the OpenMetrics text format, with controller-runtime's names where it has one.

use std::{sync::atomic::AtomicU64, time::Duration};

use davit_contract::Kind;
use davit_sandbox::{Fault, Outcome};
use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};

use crate::{dispatch, host::Host, roster::Standing};

const BUCKET_SECONDS: [f64; 13] = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0, 120.0];

type Labels = Vec<(&'static str, String)>;
type Counters = Family<Labels, Counter>;
type Histograms = Family<Labels, Histogram, fn() -> Histogram>;

/// What is counted as it happens. The rest is looked up for each scrape.
pub struct Metrics {
    api_server: String,
    lease: Option<String>,
    reconciles: Counters,
    errors: Counters,
    terminal_errors: Counters,
    panics: Counters,
    retries: Counters,
    durations: Histograms,
    waits: Histograms,
}

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.map(|(name, value)| (name, value.to_owned())).into()
}

/// controller-runtime names a controller, and its queue, after its kind.
fn of_controller(plugin: &str, kind: &Kind) -> Labels {
    let name = kind.kind.to_lowercase();
    labels([("controller", &name), ("name", &name), ("plugin", plugin)])
}

impl Metrics {
    pub fn new(api_server: String, lease: Option<String>) -> Self {
        let histograms = || Histograms::new_with_constructor(|| Histogram::new(BUCKET_SECONDS));
        let [reconciles, errors, terminal_errors, panics, retries] = std::array::from_fn(|_| Counters::default());
        Self {
            api_server,
            lease,
            reconciles,
            errors,
            terminal_errors,
            panics,
            retries,
            durations: histograms(),
            waits: histograms(),
        }
    }

    pub fn count_reconcile(
        &self,
        plugin: &str,
        kind: &Kind,
        result: &Result<Outcome, Fault>,
        waited: Duration,
        took: Duration,
    ) {
        let mut labels = of_controller(plugin, kind);
        let (name, counted): (_, &[&Counters]) = match result {
            Ok(Outcome::Done) => ("success", &[]),
            Ok(Outcome::AgainAfter(_)) => ("requeue_after", &[]),
            Ok(Outcome::Transient(_)) => ("error", &[&self.errors, &self.retries]),
            Ok(Outcome::Terminal(_)) => ("error", &[&self.errors, &self.terminal_errors]),
            Err(_) => ("error", &[&self.errors, &self.retries, &self.panics]),
        };
        // From zero, since a rate cannot see a counter's first step.
        for counters in [&self.errors, &self.terminal_errors, &self.panics, &self.retries] {
            counters.get_or_create(&labels).inc_by(counted.iter().any(|it| std::ptr::eq(*it, counters)).into());
        }
        self.durations.get_or_create(&labels).observe(took.as_secs_f64());
        self.waits.get_or_create(&labels).observe(waited.as_secs_f64());
        labels.push(("result", name.into()));
        self.reconciles.get_or_create(&labels).inc();
    }
}

#[derive(Default)]
struct Page(Registry);

impl Page {
    fn gauges(&mut self, name: &str, help: &str) -> impl Fn(&Labels, f64) + use<> {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        self.0.register(name, help, family.clone());
        move |labels, value| _ = family.get_or_create(labels).set(value)
    }

    fn counters(&mut self, name: &str, help: &str) -> impl Fn(&Labels, u64) + use<> {
        let family = Counters::default();
        self.0.register(name, help, family.clone());
        move |labels, value| _ = family.get_or_create(labels).inc_by(value)
    }

    fn add_reconciles(&mut self, metrics: &Metrics) {
        for (name, help, counters) in [
            ("controller_runtime_reconcile", "Reconciles, by result", &metrics.reconciles),
            ("controller_runtime_reconcile_errors", "Reconciles that failed", &metrics.errors),
            ("controller_runtime_terminal_reconcile_errors", "Reconciles that gave up", &metrics.terminal_errors),
            ("controller_runtime_reconcile_panics", "Calls that the host stopped", &metrics.panics),
            ("workqueue_retries", "Keys that were queued again with backoff", &metrics.retries),
        ] {
            self.0.register(name, help, counters.clone());
        }
        for (name, help, histograms) in [
            ("controller_runtime_reconcile_time_seconds", "How long reconciles take", &metrics.durations),
            ("workqueue_work_duration_seconds", "How long reconciles take", &metrics.durations),
            ("workqueue_queue_duration_seconds", "How long keys are due before they start", &metrics.waits),
        ] {
            self.0.register(name, help, histograms.clone());
        }
    }

    fn add_queues(&mut self, host: &Host) {
        let depth = self.gauges("workqueue_depth", "Keys that are due");
        let additions = self.counters("workqueue_adds", "Keys that have become due");
        let unfinished = self.gauges("workqueue_unfinished_work_seconds", "The time of all reconciles in flight");
        let longest = self.gauges("workqueue_longest_running_processor_seconds", "The time of the oldest of them");
        let workers = self.gauges("controller_runtime_active_workers", "Reconciles in flight");
        let most = self.gauges("controller_runtime_max_concurrent_reconciles", "The bound on those");
        for version in host.roster.running() {
            for controller in &version.guarded.manifest().controllers {
                let (labels, load) =
                    (of_controller(version.name(), &controller.kind), version.lanes[&controller.kind].load());
                depth(&labels, load.depth as f64);
                additions(&labels, load.additions);
                unfinished(&labels, load.running.iter().sum::<Duration>().as_secs_f64());
                longest(&labels, load.running.iter().max().map_or(0.0, Duration::as_secs_f64));
                workers(&labels, load.running.len() as f64);
                most(&labels, dispatch::concurrency(&version, controller) as f64);
            }
        }
    }

    fn add_plugins(&mut self, host: &Host) {
        let ready = self.gauges("davit_plugin_ready", "Whether what is asked for runs, and if not, why");
        let info = self.gauges("davit_plugin_info", "The version that is active");
        let objects = self.gauges("davit_objects", "Objects, by a field that a plugin tallies");
        let operands = self.gauges("davit_operand_version", "The version of what a plugin has installed");
        for (plugin, entry) in host.roster.entries().iter().filter(|(_, entry)| entry.standing != Standing::Removed) {
            let is_ready = entry.standing == Standing::AsWished;
            ready(&labels([("plugin", plugin), ("reason", entry.standing.reason())]), u8::from(is_ready).into());
            let Some(version) = entry.active() else { continue };
            let (manifest, digest) = (version.guarded.manifest(), version.guarded.plugin().digest().to_string());
            info(&labels([("plugin", plugin), ("version", &manifest.version), ("digest", &digest)]), 1.0);
            for (watch, field) in
                manifest.watches.iter().flat_map(|watch| watch.tallies.iter().map(move |it| (watch, it)))
            {
                for (value, count) in version.caches[&watch.kind].store().tally(field) {
                    objects(&labels([("kind", &watch.kind.kind), ("field", field), ("value", &value)]), count as f64);
                }
            }
        }
        for entry in host.operands.lock().all() {
            operands(
                &labels([("plugin", &entry.plugin), ("operand", &entry.operand), ("version", &entry.version)]),
                1.0,
            );
        }
    }

    fn add_host(&mut self, host: &Host) {
        let leader = self.gauges("leader_election_master_status", "Whether this replica holds the Lease");
        host.metrics
            .lease
            .iter()
            .for_each(|name| leader(&labels([("name", name)]), u8::from(host.leadership.holds()).into()));
        let code = |status: Option<u16>| status.map_or("<error>".into(), |status| status.to_string());
        let api = self.counters("rest_client_requests", "Requests to the API server");
        for ((method, status), count) in host.cluster.request_counts() {
            api(
                &labels([("code", &code(status)), ("host", &host.metrics.api_server), ("method", method.as_str())]),
                count,
            );
        }
        let redfish = self.counters("davit_redfish_requests", "Requests that were sent to BMCs");
        for ((method, status), count) in host.transport.request_counts() {
            redfish(&labels([("code", &code(status)), ("method", method.as_str())]), count);
        }
        let (bmcs, silent) =
            (self.gauges("davit_redfish_bmcs", "BMCs in use, by whether they time out"), host.transport.silent_count());
        bmcs(&labels([("state", "silent")]), silent as f64);
        bmcs(&labels([("state", "other")]), host.transport.bmc_count().saturating_sub(silent) as f64);
        let held = self.gauges("davit_policy_held_objects", "Objects that a rule holds, or in Audit mode would hold");
        for ((policy, rule, is_enforced), count) in host.supervision.policies.held() {
            held(
                &labels([
                    ("policy", &policy),
                    ("rule", &rule),
                    ("mode", if is_enforced { "Enforce" } else { "Audit" }),
                ]),
                count as f64,
            );
        }
    }
}

pub fn render(host: &Host) -> String {
    let (mut page, mut text) = (Page::default(), String::new());
    page.add_reconciles(&host.metrics);
    page.add_queues(host);
    page.add_plugins(host);
    page.add_host(host);
    encode(&mut text, &page.0).expect("a string takes any text");
    text
}
