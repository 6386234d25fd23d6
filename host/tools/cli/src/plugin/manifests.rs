//! `davit plugin manifests`.

use std::{
    fs,
    io::{Write, stdout},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use davit_api::{Canary, NamespacedName, OciSource, Rollout};
use davit_author::install::{self, Destination};
use davit_contract::{Selector, parse_duration};
use davit_oci::Repository;
use davit_sandbox::Limits;
use davit_signature::{Evidence, PublicKey};

use super::{
    Loader, assignment,
    component::{self, Fetched},
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  davit plugin manifests registry.example/burn-in:0.2.0 --public-key cosign.pub --canary 10 > burn-in.yaml
  davit plugin manifests dist/burn-in.wasm --repository registry.example/burn-in > burn-in.yaml")]
pub struct Args {
    /// A reference with a tag or a digest, which is pulled and pinned; a component file; or a bundled plugin's name
    plugin: String,
    /// Where the file has been pushed; without this, it goes into a ConfigMap
    #[arg(long, value_name = "NAME")]
    repository: Option<String>,
    /// The registry has no TLS
    #[arg(long)]
    plain_http: bool,
    /// A Secret with the registry's login, in the operator's namespace
    #[arg(long, value_name = "NAME")]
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
    /// Require a signature by one of the keys in this file, and check it now
    #[arg(long, value_name = "FILE")]
    public_key: Option<PathBuf>,
    /// The bundle of `cosign sign-blob`, for a component that goes into a ConfigMap
    #[arg(long, value_name = "FILE", conflicts_with = "repository")]
    signature: Option<PathBuf>,
    #[command(flatten)]
    loader: Loader,
    #[command(flatten)]
    rollout: RolloutArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Rollout")]
struct RolloutArgs {
    /// Bring the last good version back if this one crashes or keeps failing; the flags below imply it
    #[arg(long)]
    rollback: bool,
    /// Give this version that share of the objects first
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u32).range(1..=100))]
    canary: Option<u32>,
    /// Give this version the objects with this label first
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    canary_label: Vec<(String, String)>,
    /// How long it must run well as a canary, and again with all objects [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    proving_time: Option<Duration>,
}

impl RolloutArgs {
    fn into_spec(self) -> Option<Rollout> {
        let selector = Selector { match_labels: self.canary_label.into_iter().collect(), ..Selector::default() };
        let rollout = Rollout {
            canary: Some(Canary { percent: self.canary, selector }).filter(|canary| *canary != Canary::default()),
            proving_seconds: self.proving_time.map(|time| time.as_secs().try_into().unwrap_or(u32::MAX)),
            ..Rollout::default()
        };
        (self.rollback || rollout != Rollout::default()).then_some(rollout)
    }
}

impl Args {
    pub async fn print(self) -> Result<()> {
        let fetched = component::fetch(&self.plugin, self.plain_http).await?;
        let oci = self.registry_source(&fetched)?;
        let signature = self.signature.as_ref().map(fs::read).transpose().context("cannot read --signature")?;
        let public_keys =
            self.public_key.as_ref().map(fs::read_to_string).transpose().context("cannot read --public-key")?;
        if let Some(pem) = &public_keys {
            verify(&fetched.bytes, pem, oci.as_ref(), signature.as_deref()).await?;
        }
        let plugin = self.loader.sandbox()?.load(&fetched.bytes, Limits::default()).await.context(self.plugin)?;
        ensure!(
            plugin.manifest().webhooks().next().is_none()
                || self.shadow
                || self.cert_manager
                || self.ca_bundle.is_some(),
            "its webhooks need an authority: pass --cert-manager, or --ca-bundle with ca.crt of the Secret {}-webhook",
            self.release
        );
        let destination = Destination {
            ca_bundle: self.ca_bundle.map(fs::read).transpose().context("cannot read --ca-bundle")?,
            settings: self.set.into_iter().collect(),
            name: self.release,
            namespace: self.namespace,
            shadow: self.shadow,
            rollout: self.rollout.into_spec(),
            oci,
            public_keys,
            signature,
        };
        for object in install::objects(plugin.manifest(), &fetched.bytes, &destination)? {
            write!(stdout(), "---\n{}", davit_author::yaml::to_string(&object)?)?;
        }
        Ok(())
    }

    /// Returns where the operator is to pull the component, or `None` if it goes into a ConfigMap.
    fn registry_source(&self, fetched: &Fetched) -> Result<Option<OciSource>> {
        let given = self.repository.as_ref().map(|name| Repository::open(name, self.plain_http, None)).transpose()?;
        let Some(repository) = given.as_ref().or(fetched.origin.as_ref().map(|(repository, _)| repository)) else {
            ensure!(
                !self.plain_http && self.pull_secret.is_none(),
                "--plain-http and --pull-secret need a reference or --repository"
            );
            return Ok(None);
        };
        ensure!(
            self.signature.is_none(),
            "a signature for a registry is pushed by `cosign sign`, and needs no --signature"
        );
        Ok(Some(OciSource {
            repository: repository.name(),
            pull_secret: self
                .pull_secret
                .clone()
                .map(|name| NamespacedName { namespace: self.namespace.clone(), name }),
            plain_http: self.plain_http,
            manifest_digest: fetched.origin.as_ref().map(|(_, pinned)| pinned.manifest_digest.clone()),
        }))
    }
}

/// Checks the signature as the operator will, so that a mistake shows before anything is applied.
async fn verify(component: &[u8], pem: &str, oci: Option<&OciSource>, bundle: Option<&[u8]>) -> Result<()> {
    let keys = PublicKey::parse_all(pem).context("--public-key")?;
    let evidence = match oci {
        Some(oci) => {
            let repository = Repository::open_as_user(&oci.repository, oci.plain_http)?;
            repository
                .evidence(component, oci.manifest_digest.as_deref())
                .await
                .context("cannot pull its signatures")?
        }
        None => Evidence::of_blob(bundle.context("a component in a ConfigMap needs --signature beside --public-key")?),
    };
    evidence.verify(component, &keys).context("the operator would not run this plugin")
}
