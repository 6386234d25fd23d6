//! Measures what the sample controller costs in each language.

use std::time::Instant;

use davit_contract::Kind;
use davit_testkit::Rig;
use davit_tests::{
    languages::{self, Workbench},
    objects::*,
};
use serde_json::json;

use crate::{arena::Contender, costs, results::Results};

const CALLS: u32 = 200;

pub async fn measure(davit: &Contender, results: &mut Results) {
    let bench = Workbench::new(&davit.program);
    for language in languages::ALL {
        let (component, file) = (bench.sample_controller(language).await, bench.folder.path().join("sample.wasm"));
        std::fs::write(&file, &component).unwrap();
        let [seconds, peak] = costs::compile(davit, file.to_str().unwrap()).await;
        let size = ("KiB", (component.len() / 1024) as f64);
        let call = tokio::task::spawn_blocking(move || {
            let rig = Rig::strict();
            rig.start(&component, &[]).unwrap();
            let owner = local(&Kind::new("samplecontroller.example.com/v1alpha1", "Foo"), "web");
            rig.create(object(&owner, json!({"deploymentName": "web", "replicas": 1})));
            rig.settle();
            let started = Instant::now();
            (0..CALLS).for_each(|_| drop(rig.reconcile("sample-controller", &owner).unwrap()));
            started.elapsed() / CALLS
        });
        let call = ("ms for a call", call.await.unwrap().as_secs_f64() * 1e3);
        results.add("the sample controller", language, &[size, seconds, peak, call]);
    }
}
