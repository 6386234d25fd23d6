//! Renders `/metrics` in the OpenMetrics text format, with controller-runtime's names where it has one.

use std::{
    collections::BTreeSet,
    sync::{Arc, atomic::AtomicU64},
    time::Duration,
};

use davit_api::Policy;
use davit_budget::{Budget, Pool, Usage};
use davit_cluster::{Cluster, Leadership};
use davit_contract::{MetricSource, Query, Resource, Watch};
use davit_controller::{Labels, Runtime, controller_labels, labels};
use davit_redfish::Transport;
use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

use crate::{
    plugin_metrics::{self, ObjectGauge, OwnedLabels},
    plugins::{PluginState, Plugins},
};

/// Returns how many lines each stream of the log has dropped, by the stream's name.
pub type DroppedLines = Box<dyn Fn() -> Vec<(&'static str, usize)> + Send + Sync>;

/// The sources of the metrics. Each scrape reads them afresh, so a plugin that is gone leaves no gauge behind.
pub struct Metrics {
    pub runtime: Arc<Runtime>,
    pub plugins: Arc<dyn Plugins>,
    pub cluster: Arc<Cluster>,
    /// The API server's `host:port`, which labels the requests to it.
    pub api_server: String,
    pub transport: Transport,
    pub budget: Budget,
    pub dropped_lines: DroppedLines,
    /// The Lease's name and whether this replica has it, if there is an election.
    pub lease: Option<(String, Leadership)>,
}

/// The metrics of one scrape.
#[derive(Default)]
struct Scrape(Registry);

impl Scrape {
    /// Declares a gauge, and returns the function that sets its samples.
    fn gauges(&mut self, name: &str, help: &str) -> impl Fn(&Labels, f64) + use<> {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        self.0.register(name, help, family.clone());
        move |labels, value| _ = family.get_or_create(labels).set(value)
    }

    /// Declares a counter, and returns the function that adds to its samples.
    fn counters(&mut self, name: &str, help: &str) -> impl Fn(&Labels, u64) + use<> {
        let family = Family::<Labels, Counter>::default();
        self.0.register(name, help, family.clone());
        move |labels, value| _ = family.get_or_create(labels).inc_by(value)
    }
}

impl Metrics {
    pub(crate) fn render(&self) -> String {
        let (mut scrape, mut text) = (Scrape::default(), String::new());
        self.runtime.metrics().register(&mut scrape.0);
        self.add_queues(&mut scrape);
        self.add_plugins(&mut scrape);
        self.add_api_server(&mut scrape);
        self.add_bmcs(&mut scrape);
        self.add_policies(&mut scrape);
        self.add_memory(&mut scrape);
        self.add_log(&mut scrape);
        self.add_declared(&mut scrape);
        encode(&mut text, &scrape.0).expect("a string takes any text");
        text
    }

    fn add_queues(&self, scrape: &mut Scrape) {
        let depth = scrape.gauges("workqueue_depth", "Keys that are due");
        let additions = scrape.counters("workqueue_adds", "Keys that have become due");
        let unfinished = scrape.gauges("workqueue_unfinished_work_seconds", "The time of all reconciles in flight");
        let longest =
            scrape.gauges("workqueue_longest_running_processor_seconds", "The time of the oldest reconcile in flight");
        let workers = scrape.gauges("controller_runtime_active_workers", "Reconciles in flight");
        let most = scrape.gauges("controller_runtime_max_concurrent_reconciles", "The limit on reconciles in flight");
        for version in self.plugins.active() {
            for controller in &version.manifest().controllers {
                let labels = controller_labels(version.name(), &controller.kind);
                let stats = version.queue(&controller.kind).stats();
                depth(&labels, stats.depth as f64);
                additions(&labels, stats.additions);
                unfinished(&labels, stats.running.iter().sum::<Duration>().as_secs_f64());
                longest(&labels, stats.running.iter().max().map_or(0.0, Duration::as_secs_f64));
                workers(&labels, stats.running.len() as f64);
                most(&labels, version.concurrency(controller) as f64);
            }
        }
    }

    fn add_plugins(&self, scrape: &mut Scrape) {
        let ready = scrape.gauges("davit_plugin_ready", "Whether the version that is asked for runs, and if not, why");
        let info = scrape.gauges("davit_plugin_info", "The version that is active");
        let objects = scrape.gauges("davit_objects", "Objects, by a field that a plugin tallies");
        let conditions =
            scrape.gauges("davit_conditions", "Objects, by the reason of a condition that a plugin tallies");
        let operands = scrape.gauges("davit_operand_version", "The version of what a plugin has installed");
        for plugin in self.plugins.summaries().iter().filter(|plugin| plugin.state != PluginState::Removed) {
            let is_ready = plugin.state == PluginState::Ready;
            ready(&labels([("plugin", &plugin.name), ("reason", plugin.reason)]), u8::from(is_ready).into());
            let Some(version) = &plugin.active else { continue };
            let (manifest, digest) = (version.manifest(), version.plugin.digest().to_string());
            info(&labels([("plugin", &plugin.name), ("version", &manifest.version), ("digest", &digest)]), 1.0);
            for (watch, field) in
                manifest.watches.iter().flat_map(|watch| watch.tallies.iter().map(move |it| (watch, it)))
            {
                for (value, count) in version.cache(&watch.kind).store().tally(field) {
                    let (kind, count) = (&*watch.kind.kind, count as f64);
                    match condition_of(field) {
                        None => objects(&labels([("kind", kind), ("field", field), ("value", &value)]), count),
                        Some(_) if value.is_empty() => {}
                        Some(r#type) => {
                            conditions(&labels([("kind", kind), ("type", r#type), ("reason", &value)]), count)
                        }
                    }
                }
            }
        }
        for it in self.runtime.operand_versions() {
            operands(&labels([("plugin", &it.plugin), ("operand", &it.operand), ("version", &it.version)]), 1.0);
        }
    }

    /// Adds the metrics of the plugins' manifests. Of two plugins that declare one name, only the first is served.
    fn add_declared(&self, scrape: &mut Scrape) {
        let mut names = BTreeSet::new();
        for version in self.plugins.active() {
            for metric in version.manifest().metrics.iter().filter(|metric| names.insert(metric.name.clone())) {
                let recorded = |declared| plugin_metrics::recorded(&self.runtime, version.name(), metric, declared);
                let (name, help) = (&metric.name, &metric.help);
                match &metric.source {
                    MetricSource::Counter(declared) => {
                        let family = Family::<OwnedLabels, Counter<f64, AtomicU64>>::default();
                        recorded(declared)
                            .iter()
                            .for_each(|(labels, value)| _ = family.get_or_create(labels).inc_by(*value));
                        scrape.0.register(name, help, family);
                    }
                    MetricSource::Gauge(declared) => {
                        let family = Family::<OwnedLabels, Gauge<f64, AtomicU64>>::default();
                        recorded(declared)
                            .iter()
                            .for_each(|(labels, value)| _ = family.get_or_create(labels).set(*value));
                        scrape.0.register(name, help, family);
                    }
                    MetricSource::Objects(source) => {
                        scrape.0.register(name, help, ObjectGauge { version: version.clone(), source: source.clone() })
                    }
                }
            }
        }
    }

    fn add_api_server(&self, scrape: &mut Scrape) {
        let leader = scrape.gauges("leader_election_master_status", "Whether this replica holds the Lease");
        if let Some((name, leadership)) = &self.lease {
            leader(&labels([("name", name)]), u8::from(leadership.holds()).into());
        }
        let unreadable =
            scrape.gauges("davit_unreadable_objects", "Objects that are set aside, since they cannot be read");
        for (kind, count) in self.cluster.unreadable_counts() {
            unreadable(&labels([("group", kind.group()), ("kind", &kind.kind)]), count as f64);
        }
        let stale =
            scrape.gauges("davit_cache_stale_seconds", "How long a cache has been unable to follow the cluster");
        for (kind, staleness) in self.cluster.staleness() {
            let seconds = staleness.map_or(0.0, |staleness| staleness.since.elapsed().as_secs_f64());
            stale(&labels([("group", kind.group()), ("kind", &kind.kind)]), seconds);
        }
        let requests = scrape.counters("rest_client_requests", "Requests to the API server");
        for ((method, status), count) in self.cluster.request_counts() {
            requests(
                &labels([("code", &code(status)), ("host", &self.api_server), ("method", method.as_str())]),
                count,
            );
        }
    }

    fn add_bmcs(&self, scrape: &mut Scrape) {
        let requests = scrape.counters("davit_redfish_requests", "Requests that were sent to BMCs");
        for ((method, status), count) in self.transport.request_counts() {
            requests(&labels([("code", &code(status)), ("method", method.as_str())]), count);
        }
        let bmcs = scrape.gauges("davit_redfish_bmcs", "BMCs in use, by whether they time out");
        let silent = self.transport.unresponsive_count();
        bmcs(&labels([("state", "silent")]), silent as f64);
        bmcs(&labels([("state", "other")]), self.transport.bmc_count().saturating_sub(silent) as f64);
    }

    fn add_memory(&self, scrape: &mut Scrape) {
        let sizes = scrape.gauges("davit_memory_budget_bytes", "The size of a pool of the memory budget");
        let uses = scrape.gauges("davit_memory_used_bytes", "What is charged to a pool of the memory budget");
        let refused = scrape.counters("davit_memory_refusals", "Requests for memory that were beyond a share");
        for pool in Pool::ALL {
            let (Usage { size, used, refusals }, labels) = (self.budget.usage(pool), labels([("pool", pool.name())]));
            sizes(&labels, size as f64);
            uses(&labels, used as f64);
            refused(&labels, refusals);
        }
    }

    fn add_log(&self, scrape: &mut Scrape) {
        let dropped = scrape.counters("davit_log_lines_dropped", "Lines that were dropped, since stderr was not read");
        for (stream, count) in (self.dropped_lines)() {
            dropped(&labels([("stream", stream)]), count as u64);
        }
    }

    fn add_policies(&self, scrape: &mut Scrape) {
        let ready = scrape.gauges("davit_policy_ready", "Whether a Policy does what it says, and if not, why");
        let documents = self.cluster.watch(&Watch::new(Policy::KIND)).store().find(&Query::all(Policy::KIND));
        for policy in documents.iter().filter_map(|json| serde_json::from_slice::<Policy>(json).ok()) {
            if let Some(it) = policy.status.conditions.get("Ready") {
                ready(&labels([("policy", policy.name()), ("reason", &it.reason)]), u8::from(it.holds()).into());
            }
        }
        let held = scrape.gauges("davit_policy_held_objects", "Objects that a rule holds, or in Audit mode would hold");
        for ((policy, rule, is_enforced), count) in self.runtime.gate().policies.held() {
            let mode = if is_enforced { "Enforce" } else { "Audit" };
            held(&labels([("policy", &policy), ("rule", &rule), ("mode", mode)]), count as f64);
        }
    }
}

/// The type of the condition whose reason a tallied field is, if it is one.
fn condition_of(field: &str) -> Option<&str> {
    field.strip_prefix("/status/conditions/*[type=")?.strip_suffix("]/reason")
}

/// The label for a reply's status. client-go writes `<error>` if no reply came.
fn code(status: Option<u16>) -> String {
    status.map_or("<error>".into(), |status| status.to_string())
}
