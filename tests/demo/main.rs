//! `make demo`: starts `davit dev`, uses it as a person would, and fails if a step does not happen.

mod lifecycle;
mod narration;

use std::{env, path::PathBuf};

use davit_dev::Scratch;
use davit_tests::{Api, Operator};

const SERVERS: usize = 12;

pub struct Demo {
    api: Api,
    dev: Operator,
    plugins: Scratch,
}

#[tokio::main]
async fn main() {
    let davit = PathBuf::from(env::args_os().nth(1).expect("the first argument is the davit binary"));
    narration::heading("Starting a real Kubernetes API server, simulated BMCs and the operator");
    let plugins = Scratch::new().unwrap();
    let arguments =
        ["dev".into(), format!("--bmcs={SERVERS}"), format!("--plugin-dir={}", plugins.path().display()), "--".into()];
    let mut dev = Operator::start(&davit, &arguments);
    let mut demo = Demo { api: Api::connect(&dev.kubeconfig().await).await, dev, plugins };

    lifecycle::show(&demo).await;

    narration::heading("Cleaning up");
    assert!(demo.dev.process.terminate().await.unwrap().success());
    narration::say("Done. `davit dev` gives you the same fleet to try for yourself.");
}
