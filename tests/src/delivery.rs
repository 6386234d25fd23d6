//! Delivers components through a ConfigMap or an OCI registry, and builds their Plugin objects.

use std::fs::{self, File};

use davit_author::install::{self, Destination};
use davit_contract::Kind;
use davit_dev::{Process, Scratch, free_port};
use serde_json::Value;

use crate::{Api, Stage, eventually};

pub const PLUGIN: Kind = Kind::new("davit.dev/v1alpha1", "Plugin");

impl Api {
    /// Puts the component into a ConfigMap, and returns a Plugin that grants it all it asks for.
    pub async fn upload(&self, component: &[u8]) -> Value {
        let bytes = component.to_vec();
        let plugin = tokio::task::spawn_blocking(move || davit_testkit::load(&bytes)).await.unwrap();
        let destination = Destination { namespace: "default".into(), name: "davit".into(), ..Destination::default() };
        let objects = install::objects(plugin.manifest(), component, &destination).unwrap();
        let of_kind = |kind: &str| objects.iter().find(|object| object["kind"] == kind).unwrap().clone();
        self.apply(of_kind("ConfigMap")).await;
        of_kind("Plugin")
    }
}

/// A real OCI registry on loopback, which stops when this value is dropped.
pub struct Registry {
    pub address: String,
    _process: Process,
    folder: Scratch,
}

impl Registry {
    pub async fn start() -> Self {
        let address = format!("127.0.0.1:{}", free_port().unwrap());
        let folder = Scratch::new().unwrap();
        let log = File::create(folder.path().join("log")).unwrap();
        let process = Process::spawn("crane", |crane| {
            crane.args(["registry", "serve", "--address", &address, "--disk"]).arg(folder.path()).stderr(log)
        });
        eventually(async || tokio::net::TcpStream::connect(&address).await.map_err(|error| error.to_string())).await;
        Self { address, _process: process.unwrap(), folder }
    }

    /// How often the registry has been asked for this blob.
    pub fn downloads_of(&self, digest: &str) -> usize {
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap();
        log.lines().filter(|line| line.contains(" GET ") && line.contains(&format!("/blobs/{digest}"))).count()
    }

    /// Pushes the component with `davit plugin push`, and returns the Plugin that `davit plugin manifests` prints.
    pub async fn push(&self, stage: &Stage, component: &[u8], flags: &[&str]) -> Value {
        let (file, repository) = (stage.file("push.wasm", component), format!("{}/rogue", self.address));
        stage.davit(&["plugin", "push", &file, &format!("{repository}:latest"), "--plain-http"]).await.unwrap();
        let yaml = stage
            .davit(&[&["plugin", "manifests", &file, "--repository", &repository, "--plain-http"], flags].concat())
            .await
            .unwrap();
        plugin_in(&yaml)
    }
}

/// Returns the Plugin among the objects that `davit plugin manifests` has printed.
pub fn plugin_in(yaml: &str) -> Value {
    serde_saphyr::from_multiple::<Value>(yaml).unwrap().into_iter().find(|object| object["kind"] == "Plugin").unwrap()
}
