//! Measures the cost of single operations: a write, a plugin call, a compile and a start.

use std::{
    process::Stdio,
    time::{Duration, Instant},
};

use davit_dev::{ControlPlane, Process, Scratch, metal_crds};
use davit_testkit::Rig;
use davit_tests::{Api, Lab, fixtures, objects::*, usage};
use futures::{StreamExt, stream};
use serde_json::json;

use crate::{
    arena::{Arena, Contender},
    results::Results,
};

/// Measures status patches of discovered Servers, with no operator running and no watches.
pub async fn floor(results: &mut Results) {
    const SERVERS: usize = 500;
    const WRITES: usize = 5000;
    let model = tokio::task::spawn_blocking(|| {
        let lab = Lab::default();
        lab.get(&lab.available(Default::default()))
    });
    let model = model.await.unwrap();
    let mut plane = ControlPlane::start().await.unwrap();
    plane.install_crds(&metal_crds()).await.unwrap();
    let api = Api(plane.client().await.unwrap());
    let server = |number| {
        object(&SERVER.named(&format!("s{number}")), model["spec"].clone()).with(json!({"status": model["status"]}))
    };
    let (servers, started) = (api.apply_all((0..SERVERS).map(server)).await, Instant::now());
    let patch = |number: usize| api.set_status(&servers[number % SERVERS], json!({"sku": number.to_string()}));
    stream::iter(0..WRITES).for_each_concurrent(32, patch).await;
    results.add(
        "the API server alone",
        "kube-apiserver",
        &[("writes a second", WRITES as f64 / started.elapsed().as_secs_f64())],
    );
}

pub async fn of_plugins(davit: &Contender, results: &mut Results) {
    const CALLS: u32 = 5000;
    let calls = tokio::task::spawn_blocking(|| {
        let rig = Rig::default();
        let boot = rig.create(
            object(&local(&BOOT, "boot"), json!({"serverRef": {"name": "any"}}))
                .with(json!({"status": {"state": "Ready"}})),
        );
        rig.start(fixtures::bundled("boot-configuration"), &[]).unwrap();
        [boot, local(&BOOT, "gone")].map(|key| {
            let started = Instant::now();
            (0..CALLS).for_each(|_| drop(rig.reconcile("boot-configuration", &key).unwrap()));
            started.elapsed() / CALLS
        })
    });
    for (name, time) in ["a call that reads one object", "a call that finds none"].into_iter().zip(calls.await.unwrap())
    {
        results.add(name, &davit.name, &[("µs", time.as_secs_f64() * 1e6)]);
    }

    let (largest, bytes) = davit_bundle::PLUGINS.iter().max_by_key(|(_, bytes)| bytes.len()).unwrap();
    let [seconds, peak] = compile(davit, largest).await;
    results.add(&format!("compiling {largest}"), &davit.name, &[("KiB", (bytes.len() / 1024) as f64), seconds, peak]);

    let mut arena = Arena::new(davit, Duration::from_secs(120)).await;
    let cold = [format!("--compile-cache={}", arena.folder.path().display())];
    let figures = [("seconds, precompiled", arena.start(&[]).await), ("seconds, compiling", arena.start(&cold).await)];
    results.add("start to ready, empty cluster", &davit.name, &figures);
}

/// Compiles a file or a bundled plugin, and returns the time and the compiler's peak memory.
pub async fn compile(davit: &Contender, plugin: &str) -> [(&'static str, f64); 2] {
    let empty_cache = Scratch::new().unwrap();
    let (started, mut peak) = (Instant::now(), 0.0_f64);
    let inspect = Process::spawn(&davit.program, |it| {
        it.args(["plugin", "inspect", plugin]).env("DAVIT_COMPILE_CACHE", empty_cache.path()).stdout(Stdio::null())
    });
    let mut inspect = inspect.unwrap();
    while inspect.exit_status().unwrap().is_none() {
        peak = peak.max(usage::children_mib(inspect.id()));
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    [("seconds", started.elapsed().as_secs_f64()), ("peak MiB", peak)]
}
