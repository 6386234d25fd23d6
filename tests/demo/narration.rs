//! Prints the demo's headings and progress.

use std::{
    collections::BTreeMap,
    sync::LazyLock,
    time::{Duration, Instant},
};

use davit_contract::Kind;
use davit_tests::Api;
use serde_json::Value;

static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

pub fn heading(text: &str) {
    LazyLock::force(&STARTED);
    println!("\n{text}");
}

pub fn say(text: &str) {
    println!("  {:>5.1}s  {text}", STARTED.elapsed().as_secs_f32());
}

/// Runs `step`, and meanwhile prints the number of objects of the kind in each state whenever it changes.
pub async fn tallying<T>(
    api: &Api,
    kind: &Kind,
    state_of: impl Fn(&Value) -> String,
    step: impl Future<Output = T>,
) -> T {
    let mut told = BTreeMap::new();
    let mut tell = async || {
        let mut counts = BTreeMap::<_, usize>::new();
        api.list(kind).await.iter().for_each(|object| *counts.entry(state_of(object)).or_default() += 1);
        if counts != told && !counts.is_empty() {
            let parts: Vec<_> = counts.iter().map(|(state, count)| format!("{count} {state}")).collect();
            say(&format!("{}: {}", kind.kind, parts.join(", ")));
            told = counts;
        }
    };
    let keep_telling = async {
        loop {
            tell().await;
            tokio::time::sleep(Duration::from_millis(400)).await;
        }
    };
    let outcome = tokio::select! {
        outcome = step => outcome,
        never = keep_telling => never,
    };
    tell().await;
    outcome
}
