//! `/metrics`, in the OpenMetrics text format.

use davit_sandbox::{Fault, Outcome};
use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

use crate::host::Host;

type Labels<const N: usize> = [(&'static str, String); N];

#[derive(Default)]
pub struct Metrics {
    reconciles: Family<Labels<2>, Counter>,
}

impl Metrics {
    pub fn count_reconcile(&self, plugin: &str, result: &Result<Outcome, Fault>) {
        let result = match result {
            Ok(Outcome::Done) => "success",
            Ok(Outcome::AgainAfter(_)) => "requeue_after",
            Ok(Outcome::Transient(_) | Outcome::Terminal(_)) | Err(_) => "error",
        };
        self.reconciles.get_or_create(&[("controller", plugin.into()), ("result", result.into())]).inc();
    }
}

pub fn render(host: &Host) -> String {
    let operands = Family::<Labels<3>, Gauge>::default();
    for entry in host.operands.lock().all() {
        operands
            .get_or_create(&[("plugin", entry.plugin), ("operand", entry.operand), ("version", entry.version)])
            .set(1);
    }
    let mut registry = Registry::default();
    registry.register(
        "controller_runtime_reconcile",
        "Reconciles, by plugin and result",
        host.metrics.reconciles.clone(),
    );
    registry.register("davit_operand_version", "The version of what a plugin has installed", operands);
    let mut text = String::new();
    encode(&mut text, &registry).expect("a string takes any text");
    text
}
