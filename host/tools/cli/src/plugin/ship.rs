//! `davit plugin manifests` and `davit plugin push`.

use std::{
    env, fs,
    io::{ErrorKind, Write, stdout},
    path::PathBuf,
};

use anyhow::{Context, Result};
use davit_api::{NamespacedName, OciSource};
use davit_author::install::{self, Destination};
use davit_oci::Repository;
use davit_sandbox::Limits;

use super::{Loader, assignment, component};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  davit plugin manifests dist/burn-in.wasm --repository registry.example/burn-in > burn-in.yaml"
)]
pub struct Manifests {
    /// A component file, or a bundled plugin's name
    plugin: String,
    /// Where the component has been pushed; without this, it goes into a ConfigMap
    #[arg(long, value_name = "NAME")]
    repository: Option<String>,
    /// The registry has no TLS
    #[arg(long, requires = "repository")]
    plain_http: bool,
    /// A Secret with the registry's login, in the operator's namespace
    #[arg(long, value_name = "NAME", requires = "repository")]
    pull_secret: Option<String>,
    /// A setting; a file is given as its text
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Have the plugin only report what it would do
    #[arg(long)]
    shadow: bool,
    /// The operator's namespace
    #[arg(short, long, value_name = "NAME", default_value = "davit-system")]
    namespace: String,
    /// The name of the operator's Helm release, and so of its ServiceAccount
    #[arg(long, value_name = "NAME", default_value = "davit")]
    release: String,
    /// The authority of the webhooks' certificate
    #[arg(long, value_name = "FILE")]
    ca_bundle: Option<PathBuf>,
    /// Have cert-manager inject that authority
    #[arg(long, conflicts_with = "ca_bundle")]
    cert_manager: bool,
    #[command(flatten)]
    loader: Loader,
}

impl Manifests {
    pub async fn print(self) -> Result<()> {
        let Self {
            plugin,
            repository,
            plain_http,
            pull_secret,
            set,
            shadow,
            namespace,
            release,
            ca_bundle,
            cert_manager,
            loader,
        } = self;
        let bytes = component::read(&plugin)?;
        let plugin = loader.sandbox()?.load(&bytes, Limits::default()).await.context(plugin)?;
        anyhow::ensure!(
            plugin.manifest().admission.is_empty() || shadow || cert_manager || ca_bundle.is_some(),
            "its webhooks need an authority: pass --cert-manager, or --ca-bundle with ca.crt of the Secret {release}-webhook"
        );
        let pull_secret = pull_secret.map(|name| NamespacedName { namespace: namespace.clone(), name });
        let repository = repository.map(|name| Repository::open(&name, plain_http, None)).transpose()?;
        let destination = Destination {
            oci: repository.map(|repository| OciSource { repository: repository.name(), pull_secret, plain_http }),
            ca_bundle: ca_bundle.map(fs::read).transpose().context("cannot read --ca-bundle")?,
            settings: set.into_iter().collect(),
            name: release,
            namespace,
            shadow,
        };
        let objects = install::objects(plugin.manifest(), &bytes, &destination)?;
        // Block scalars are turned off, since folding a long line of base64 would put spaces into it.
        let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
        for object in objects {
            write!(stdout(), "---\n{}", serde_saphyr::to_string_with_options(&object, options.clone())?)?;
        }
        Ok(())
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "The login is that of `docker login`, from auths in $DOCKER_CONFIG/config.json or ~/.docker/config.json.

Example:\n  davit plugin push dist/burn-in.wasm registry.example/burn-in:0.1.0"
)]
pub struct Push {
    /// A component file, or a bundled plugin's name
    plugin: String,
    /// REGISTRY/NAME:TAG; the tag keeps the registry from discarding it
    reference: String,
    /// The registry has no TLS
    #[arg(long)]
    plain_http: bool,
    #[command(flatten)]
    loader: Loader,
}

impl Push {
    pub async fn run(self) -> Result<()> {
        let repository = Repository::open(&self.reference, self.plain_http, docker_logins()?.as_deref())?;
        let bytes = component::read(&self.plugin)?;
        let plugin = self.loader.sandbox()?.load(&bytes, Limits::default()).await.context(self.plugin)?;
        repository.push(bytes).await.with_context(|| format!("cannot push to {}", self.reference))?;
        Ok(writeln!(stdout(), "{} {}", repository.name(), plugin.digest())?)
    }
}

fn docker_logins() -> Result<Option<Vec<u8>>> {
    let folder = env::var_os("DOCKER_CONFIG").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".docker")));
    let file = folder.unwrap_or_default().join("config.json");
    match fs::read(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", file.display())),
    }
}
