//! Tests that nothing defeats a failing key's backoff, and that such a key slows no other.

use std::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::{Duration, Instant},
};

use axum::http::StatusCode;
use davit_contract::parse_duration;
use davit_sim::BmcConfig;
use davit_tests::{Stage, copy_plugin, eventually, fixtures, objects::*, tampered::TamperedBmc};
use serde_json::json;

use crate::{DAVIT, running};

#[tokio::test]
async fn h04_an_error_whose_text_varies_backs_off_like_any_other() {
    let (stage, operator, _boot) = running(&[]).await;
    let failures = AtomicU32::new(0);
    let failing = TamperedBmc::serve(BmcConfig::default(), move |path, response| {
        if path.contains("/Systems") || path.contains("/Managers") {
            let error =
                json!({"error": {"message": format!("failed with reference {}", failures.fetch_add(1, Relaxed))}});
            (*response.status_mut(), *response.body_mut()) =
                (StatusCode::INTERNAL_SERVER_ERROR, error.to_string().into());
        }
    });
    let failing = failing.await;
    let target = stage.apply(bmc("bmc", failing.port)).await;
    stage.reach_reason(&target, "failed with reference").await;
    eventually(async || {
        let failed = operator.entries(json!({"message": "reconcile failed", "object": target.to_string()}));
        assert!(failed.len() <= 20, "it is spinning: {}", json!(failed.last()));
        let wait = failed.last().and_then(|entry| parse_duration(entry["retry_in"].as_str()?).ok());
        wait.filter(|wait| *wait > Duration::from_secs(2)).ok_or(json!(failed).to_string())
    })
    .await;
}

#[tokio::test]
async fn h04_a_flood_of_events_is_combined_and_cut_off() {
    let stage = Stage::new(DAVIT).await;
    let amendment = json!({"objects": [{"kind": EVENT, "verbs": ["create"]}]});
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::amended_rogue(amendment));
    let operator = stage.operator(&["--plugins=none", "--zap-log-level=debug"]);
    let order = stage.apply(fixtures::order("order", "flood-events", "")).await;
    operator.logs(1, json!({"message": "reconciled", "object": order.to_string()})).await;
    let events: Vec<_> = stage.list(&EVENT).await.into_iter().filter(|event| event["reason"] == "Flood").collect();
    assert_eq!(events.len(), 10);
    let combined = json!({"count": 16, "message": "(combined from similar events): number 24"});
    assert!(events.iter().any(|event| has(event, &combined)), "{}", json!(events));
}

#[tokio::test]
async fn h10_a_crash_at_one_object_does_not_pause_the_others() {
    let stage = Stage::new(DAVIT).await;
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::rogue('A'));
    let (operator, mut rounds) = (stage.operator(&["--plugins=none"]), 0..);
    // The crashing object rests for a second. A busy machine may need several rounds to serve another sooner than that.
    eventually(async || {
        let (round, started) = (rounds.next().unwrap(), Instant::now());
        let crashing = stage.apply(fixtures::order(&format!("crashing-{round}"), "panic", "")).await;
        operator.logs(1, json!({"message": "plugin stopped", "object": crashing.to_string()})).await;
        fixtures::edition(&stage, round).await;
        (started.elapsed() < Duration::from_secs(1)).then_some(()).ok_or("the healthy object had to wait too".into())
    })
    .await;
}
