//! Times claims while something else goes on.

use std::time::{Duration, Instant};

use davit_contract::Watch;
use davit_tests::objects::*;
use serde_json::json;
use tokio::time::sleep;

use crate::arena::Arena;

/// Makes one claim after another, and times each until it is Bound.
#[derive(Default)]
pub struct Prober {
    serial: usize,
}

impl Prober {
    pub async fn run(&mut self, arena: &Arena, mut is_enough: impl FnMut(usize) -> bool) -> Vec<f64> {
        let (cache, (sender, mut bound), mut seconds) =
            (arena.cluster.watch(&Watch::new(CLAIM)), tokio::sync::mpsc::unbounded_channel(), Vec::new());
        cache.try_sync().await.unwrap();
        let _subscription = cache.subscribe(move |event| {
            let claims = event.new.iter().filter(|claim| claim.json["status"]["phase"] == "Bound");
            claims.for_each(|claim| _ = sender.send(claim.key.name.to_string()));
        });
        while !is_enough(seconds.len()) {
            self.serial += 1;
            let (name, started) = (format!("probe-{}", self.serial), Instant::now());
            let claim = arena.api.apply(claim(&name, json!({"power": "Off"}))).await;
            while bound.recv().await.unwrap() != name {}
            seconds.push(started.elapsed().as_secs_f64());
            arena.api.try_delete(&claim).await.unwrap();
            sleep(Duration::from_millis(50)).await;
        }
        seconds
    }
}
