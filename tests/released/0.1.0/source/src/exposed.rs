//! Uses the host's types that the testkit returns without exporting their names.

use std::{error::Error, sync::Arc};

use davit_contract::{Manifest, Settings};
use davit_testkit::{Comparison, Fault, Rig, Trace};
use serde_json::Value;

fn a_refused_start(rig: &Rig) -> Result<(), Box<dyn Error + Send + Sync>> {
    Ok(rig.start(b"", &[("name", "value")])?)
}

async fn a_loaded_plugin(settings: &Settings) -> Result<(), Box<dyn Error + Send + Sync>> {
    let plugin: Arc<_> = davit_testkit::load(b"");
    let _: &Manifest = plugin.manifest();
    let _: String = plugin.digest().to_string();
    let _: Result<Option<String>, Fault> = plugin.check(settings).await;
    let _: Result<Arc<_>, String> = davit_testkit::try_load(b"");
    let other = davit_testkit::sandbox().load(b"", Default::default()).await?;
    assert_eq!(other.digest(), plugin.digest());
    Ok(())
}

fn the_steps_of_a_trace() -> Result<(), Box<dyn Error + Send + Sync>> {
    let trace = Trace::parse(b"")?;
    let _: String = format!("{:?}", trace.cause.clone());
    for mut step in trace.steps.clone() {
        let _: Value = serde_json::to_value(&step)?;
        let _: (bool, String) = (step.ask.is_effect(), step.ask.to_string());
        let _: Option<&mut Value> = step.ask.document();
        let _: Result<Value, davit_contract::Error> = step.answer;
    }
    Ok(())
}

fn the_requests_of_a_comparison(comparison: Comparison) -> Vec<String> {
    assert_eq!(comparison.recorded, comparison.replayed);
    let requests = comparison.agreed.iter().chain(&comparison.recorded).chain(&comparison.unanswered);
    requests.map(ToString::to_string).collect()
}
