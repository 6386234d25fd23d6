//! Runs the components that were compiled for a release, with its test cases and its traces.

use std::sync::{Arc, Mutex};

use axum::{Router, http::HeaderMap, routing::put};
use davit_dev::Scratch;
use davit_sim::{BmcConfig, ImageCredentials, Scheme, Tree, Vendor};
use davit_tests::{
    Stage, copy_plugin, fixtures,
    objects::*,
    openshift::bare,
    released::{RELEASES, Release, frozen_order},
};
use serde_json::json;

use super::davit;
use crate::{DAVIT, serve};

#[tokio::test]
async fn the_cases_of_a_release_pass_on_its_components() {
    for release in RELEASES {
        for plugin in release.names_in("cases") {
            let component = format!("--plugin={}", release.component_path(&plugin).display());
            let cases = release.path("cases").join(plugin);
            davit(["plugin", "test", &component, cases.to_str().unwrap()]).await;
        }
    }
}

#[tokio::test]
async fn source_of_the_first_release_passes_its_cases_on_the_current_sdk() {
    let (folder, cases) = (Scratch::new().unwrap(), Release("0.1.0").path("cases/server-hold"));
    copy_plugin(folder.path(), "rebuilt", fixtures::built("source-0-1-0"));
    let component = format!("--plugin={}/rebuilt.wasm", folder.path().display());
    davit(["plugin", "test", &component, cases.to_str().unwrap()]).await;
}

#[tokio::test]
async fn the_traces_of_a_release_replay_as_the_same() {
    for release in RELEASES {
        for plugin in release.names_in("traces") {
            for trace in release.names_in(&format!("traces/{plugin}")) {
                let (trace, component) =
                    (release.path("traces").join(&plugin).join(trace), release.component_path(&plugin));
                let printed = davit(["plugin", "replay", trace.to_str().unwrap(), component.to_str().unwrap()]).await;
                assert!(printed.lines().any(|line| line == "same"), "{}: {printed}", trace.display());
            }
        }
    }
}

#[tokio::test]
async fn a_released_component_is_woken_by_its_poll_and_has_its_credentials_sent() {
    for release in RELEASES {
        let (stage, headers) = (Stage::new(DAVIT).await, Arc::<Mutex<Vec<HeaderMap>>>::default());
        let seen = headers.clone();
        let (address, _service) =
            serve(Router::new().route("/", put(move |given| async move { seen.lock().unwrap().push(given) }))).await;
        let image_credentials = Some(ImageCredentials { username: "images".into(), password: "secret".into() });
        let config = BmcConfig { tree: Tree::builtin_of(Vendor::Standard, 3), image_credentials, ..Default::default() };
        let bmc = stage.simulate(config, Scheme::Http).await;
        let keys = json!({"stringData": {"username": "images", "password": "secret", "token": "s3cret"}});
        stage.apply(bare(&local(&SECRET, "keys"), keys)).await;
        copy_plugin(&stage.plugin_dir(), "frozen", &release.component("frozen"));
        let relay = format!("--set=frozen.relay={}", address.rsplit(':').next().unwrap());
        let operator = stage.operator(&["--plugins=none", &relay]);
        let order = async |name| stage.apply(frozen_order(name, &bmc.url(), &format!("http://{address}/"))).await;
        let logs = async |message| operator.logs(1, json!({"plugin": "frozen", "message": message})).await;

        order("members").await;
        logs("3 members").await;

        // The plugin sets no timer and its ConfigMap does not change, so only the poll can wake it.
        order("poll").await;
        logs("BIOS 1.0.0").await;
        bmc.with(|service| service.set_bios_version(0, "1.1.0"));
        logs("BIOS 1.1.0").await;

        order("login").await;
        logs("update 202").await;
        assert!(bmc.with(|service| service.updates()[0].credentials_matched));

        order("authorization").await;
        logs("Basic 200").await;
        let headers = headers.lock().unwrap();
        let received = |name: &str| [0, 1].map(|request| headers[request][name].to_str().unwrap());
        assert_eq!(received("authorization"), ["Bearer s3cret", "Basic aW1hZ2VzOnNlY3JldA=="]);
        assert_eq!(received("x-scheme"), ["Bearer", "Basic"]);
    }
}
