//! `make demo`: starts `davit dev`, uses it as a person would, and fails if a step does not happen.

mod cluster_services;
mod dns;
mod firmware;
mod lifecycle;
mod narration;
mod shadow;

use std::{env, path::PathBuf};

use davit_dev::Scratch;
use davit_tests::{Api, Operator, dns::Resolver};

const SERVERS: usize = 12;

pub struct Demo {
    api: Api,
    dev: Operator,
    plugins: Scratch,
    resolver: Resolver,
}

#[tokio::main]
async fn main() {
    let davit = PathBuf::from(env::args_os().nth(1).expect("the first argument is the davit binary"));
    narration::heading("Starting a real Kubernetes API server, simulated BMCs and the operator");
    let (plugins, resolver) = (Scratch::new().unwrap(), Resolver::on_a_free_port());
    let arguments =
        ["dev".into(), format!("--bmcs={SERVERS}"), format!("--plugin-dir={}", plugins.path().display()), "--".into()];
    let mut dev = Operator::start(
        &davit,
        &[
            &arguments[..],
            &davit_tests::firmware::QUICK.map(String::from),
            &cluster_services::operator_flags(),
            &[resolver.flag()],
        ]
        .concat(),
    );
    let mut demo = Demo { api: Api::connect(&dev.kubeconfig().await).await, dev, plugins, resolver };

    lifecycle::show(&demo).await;
    shadow::show(&demo).await;
    firmware::show(&demo).await;
    cluster_services::show(&demo).await;
    dns::show(&demo).await;

    narration::heading("Cleaning up");
    assert!(demo.dev.process.terminate().await.unwrap().success());
    narration::say("Done. `davit dev` gives you the same fleet to try for yourself.");
}
