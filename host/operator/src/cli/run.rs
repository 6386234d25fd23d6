//! The flags of `davit run`, and the configuration that they make.

use std::path::Path;
use std::{collections::BTreeSet, env, fs, path::PathBuf};

use anyhow::{Context, Result, bail};
use clap::ArgMatches;
use davit_budget::Budget;
use davit_contract::Manifest;
use davit_lifecycle::{Bundled, Embedded};
use davit_redfish::Networks;
use davit_sandbox::Compiler;
use davit_servers::CertificateFiles;
use davit_signature::PublicKey;

use super::{go_flags::Switch, logging, plugin_flags, process};
use crate::{
    config::{Config, MetricsConfig, WebhookConfig},
    operator,
};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// The cluster to use; by default KUBECONFIG, ~/.kube/config or the pod's service account
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Which bundled plugins run, or none
    #[arg(long, value_name = "NAME,…")]
    plugins: Option<String>,
    /// Watched for NAME.wasm files; one replaces the bundled plugin of its name
    #[arg(long, value_name = "DIR")]
    plugin_dir: Option<PathBuf>,
    /// Public keys in PEM; a Plugin's source or a file runs only if cosign has signed it with one of them
    #[arg(long, value_name = "FILE")]
    plugin_public_keys: Option<PathBuf>,
    /// A setting of any plugin
    #[arg(long, value_name = "PLUGIN.KEY=VALUE")]
    set: Vec<String>,
    /// Keep compiled and pulled plugins here, for a quick start and for when their registry is down
    #[arg(long, value_name = "DIR", env = "DAVIT_COMPILE_CACHE")]
    compile_cache: Option<PathBuf>,
    /// A compile cache that is only read, such as the image's
    #[arg(long, value_name = "DIR", env = "DAVIT_PRECOMPILED")]
    precompiled: Option<PathBuf>,
    /// Compile one plugin at a time, within this much memory; by default two, with 2048 each
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    compile_memory: Option<u32>,
    /// The memory that the operator and its compiles must stay within; by default the container's limit, or else 1536
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(256..))]
    memory_limit: Option<u32>,
    /// Keep the layers of boot images in this folder, which no other replica may use; by default a temporary one
    #[arg(long, value_name = "DIR")]
    blob_cache: Option<PathBuf>,
    /// How much room the layers of boot images may take on disk
    #[arg(long, value_name = "MIB", default_value_t = 20_480)]
    blob_cache_size: u32,
    /// Where Redfish may connect; by default any unicast address that is not link-local
    #[arg(long, value_name = "CIDR,…")]
    bmc_networks: Option<Networks>,
    /// Verify the certificates of BMCs against these authorities
    #[arg(long, value_name = "FILE")]
    bmc_ca_file: Option<PathBuf>,
    /// The scheme for a BMC that names none, in place of --insecure; certificates are then verified, by default against the system's authorities
    #[arg(long, value_name = "SCHEME", value_parser = ["http", "https", ""], hide_possible_values = true)]
    protocol: Option<String>,
    /// With --protocol, accept any certificate that is not pinned
    #[arg(long, switch = Some("false"))]
    skip_cert_validation: bool,
    /// Log in to BMCs with a session; if false, every request carries the password
    #[arg(long, switch = Some("true"))]
    bmc_sessions: bool,
    /// Change nothing, take no Lease and open no port; log what would be done next for each object
    #[arg(long, switch = Some("false"))]
    dry_run: bool,
    /// Act only while holding the Lease
    #[arg(long, switch = Some("false"))]
    leader_elect: bool,
    /// The Lease's namespace; by default the pod's, or the kubeconfig's
    #[arg(long, value_name = "NAME")]
    leader_election_namespace: Option<String>,
    /// Where to serve /healthz and /readyz; 0 for nowhere
    #[arg(long, value_name = "HOST:PORT", default_value = ":8081")]
    health_probe_bind_address: String,
    #[command(flatten)]
    webhook: Webhook,
    #[command(flatten)]
    metrics: Metrics,
    #[command(flatten)]
    logging: logging::Args,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Admission webhooks (ENABLE_WEBHOOKS=false turns them off)")]
struct Webhook {
    /// The address to listen on; by default every interface
    #[arg(long, value_name = "HOST", default_value = "", hide_default_value = true)]
    webhook_host: String,
    /// The port to listen on
    #[arg(long, value_name = "PORT", default_value_t = 9443)]
    webhook_port: u16,
    /// The folder of the certificate; by default k8s-webhook-server/serving-certs in the temporary folder
    #[arg(long, value_name = "DIR")]
    webhook_cert_path: Option<String>,
    /// The certificate's file in that folder
    #[arg(long, value_name = "NAME", default_value = "tls.crt")]
    webhook_cert_name: String,
    /// The key's file in that folder
    #[arg(long, value_name = "NAME", default_value = "tls.key")]
    webhook_cert_key: String,
    /// Has no effect: only HTTP/1.1 is served
    #[arg(long, switch = Some("false"))]
    enable_http2: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Metrics")]
struct Metrics {
    /// Where to serve /metrics; 0 for nowhere
    #[arg(long, value_name = "HOST:PORT", default_value = ":8080")]
    metrics_bind_address: String,
    /// Serve the metrics over TLS, and only to callers that Kubernetes RBAC lets get /metrics
    #[arg(long, switch = Some("true"))]
    metrics_secure: bool,
    /// The folder of the certificate; by default one is self-signed
    #[arg(long, value_name = "DIR")]
    metrics_cert_path: Option<String>,
    /// The certificate's file in that folder
    #[arg(long, value_name = "NAME", default_value = "tls.crt")]
    metrics_cert_name: String,
    /// The key's file in that folder
    #[arg(long, value_name = "NAME", default_value = "tls.key")]
    metrics_cert_key: String,
}

pub async fn run(args: Args, matches: &ArgMatches, manifests: &[Manifest]) -> Result<()> {
    let logging::Log { set_verbosity, dropped_lines, flush_guards: _flush_on_return } = args.logging.init();
    // The default hook writes to stderr itself, which blocks if nobody reads that.
    std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "panic")));
    let shutdown = process::shutdown_signal()?;
    let mut settings = plugin_flags::values(matches, manifests, &args.set)?;
    if let Some(scheme) = args.scheme() {
        settings.shared.insert("insecure".into(), (scheme == "http").to_string());
    }
    let mut bundled = select(args.plugins.as_deref(), manifests)?;
    bundled.retain(|plugin| !manifests.iter().any(|it| it.name == plugin.name && plugin_flags::is_off(&settings, it)));
    let mut warnings = BTreeSet::new();
    for manifest in manifests.iter().filter(|manifest| bundled.iter().any(|plugin| plugin.name == manifest.name)) {
        plugin_flags::check(&settings, manifest, args.plugin_dir.is_some())?;
        warnings.extend(manifest.warnings_for(&settings.resolve(manifest)?).map(str::to_owned));
    }
    let ca_pem = args.authorities()?;
    let public_keys = args.plugin_public_keys.as_deref().map(read_public_keys).transpose()?.unwrap_or_default();
    let cluster = davit_cluster::configure(args.kubeconfig.as_deref(), None).await?;
    let api_server = cluster.cluster_url.authority().map(ToString::to_string).unwrap_or_default();
    let client = kube::Client::try_from(cluster).context("cannot use the kubeconfig")?;
    let compiler = process::compiler(args.compile_cache.clone())?.with_precompiled(args.precompiled);

    for warning in warnings {
        tracing::warn!("{warning}");
    }
    if ca_pem.is_none() {
        tracing::warn!("the certificates of BMCs are not verified unless pinned; pass --bmc-ca-file to verify them");
    }
    let lease_namespace = args.leader_election_namespace.unwrap_or_else(|| client.default_namespace().into());
    let is_live = !args.dry_run;
    let memory_limit = args.memory_limit.map(|mib| (mib as usize) << 20).or_else(process::container_memory_limit);
    let (budget, usual) =
        (memory_limit.map_or_else(Budget::default, Budget::for_limit), davit_redfish::Config::default());
    let config = Config {
        client,
        bundled,
        plugin_dir: args.plugin_dir,
        public_keys,
        settings,
        api_server,
        compiler: args.compile_memory.into_iter().fold(compiler, Compiler::within),
        cache_dir: args.compile_cache,
        redfish: davit_redfish::Config {
            networks: args.bmc_networks.unwrap_or_default(),
            ca_pem,
            opens_sessions: is_live && args.bmc_sessions,
            max_cache_bytes: usual.max_cache_bytes.min(budget.limit() / 64),
            budget: budget.clone(),
            ..usual
        },
        blobs: davit_blobs::StoreConfig {
            folder: args.blob_cache.filter(|_| is_live),
            capacity: u64::from(args.blob_cache_size) << 20,
        },
        budget,
        lease_namespace,
        election: (args.leader_elect && is_live).then(|| davit_cluster::ELECTION_LEASE.into()),
        webhook: is_live.then(|| args.webhook.config()).flatten(),
        health_address: unless_off(args.health_probe_bind_address).filter(|_| is_live),
        metrics: args.metrics.config().filter(|_| is_live),
        is_dry_run: args.dry_run,
        set_verbosity,
        dropped_lines,
    };
    Ok(operator::run(config, shutdown).await?)
}

/// Returns the bundled plugins that `--plugins` turns on.
fn select(names: Option<&str>, manifests: &[Manifest]) -> Result<Vec<Bundled>> {
    let declares = |name: &str, flag: fn(&Manifest) -> bool| manifests.iter().any(|it| it.name == name && flag(it));
    let all = davit_bundle::PLUGINS.iter().map(|(name, _)| *name);
    let names: Vec<_> = match names {
        None => all.clone().filter(|name| !declares(name, |manifest| manifest.off_by_default)).collect(),
        Some("none") => Vec::new(),
        Some(names) => names.split(',').map(str::trim).collect(),
    };
    if let Some(unknown) = names.iter().find(|name| davit_bundle::component(name).is_none()) {
        bail!("--plugins: {unknown:?} is not bundled; choose from {}, or none", all.collect::<Vec<_>>().join(", "));
    }
    let chosen = davit_bundle::PLUGINS.iter().zip(davit_bundle::DIGESTS).filter(|((name, _), _)| names.contains(name));
    // An operator that is to run only one plugin has no purpose without it.
    let is_essential = |name| names.len() == 1 || declares(name, |manifest| manifest.essential);
    let bundled = |(&(name, bytes), &digest): (_, &[u8; 32])| Bundled {
        name,
        component: Embedded { bytes, digest: digest.into() },
        is_essential: is_essential(name),
    };
    Ok(chosen.map(bundled).collect())
}

fn unless_off(address: String) -> Option<String> {
    Some(address).filter(|address| !matches!(address.as_str(), "0" | ""))
}

impl Args {
    fn scheme(&self) -> Option<&str> {
        self.protocol.as_deref().filter(|scheme| !scheme.is_empty())
    }

    /// The authorities that BMCs' certificates are verified against, in PEM.
    fn authorities(&self) -> Result<Option<Vec<u8>>> {
        match (&self.bmc_ca_file, self.skip_cert_validation) {
            (Some(_), true) => bail!("--skip-cert-validation contradicts --bmc-ca-file"),
            (Some(file), false) => {
                fs::read(file).map(Some).with_context(|| format!("cannot read --bmc-ca-file {}", file.display()))
            }
            (None, false) if self.scheme().is_some() => {
                let found = Some(davit_redfish::system_authorities()).filter(|pem| !pem.is_empty());
                found.map(Some).context(
                    "--protocol needs the system's certificate authorities, --bmc-ca-file or --skip-cert-validation",
                )
            }
            (None, _) => Ok(None),
        }
    }
}

impl Metrics {
    fn config(self) -> Option<MetricsConfig> {
        let folder = self.metrics_cert_path.filter(|path| !path.is_empty()).map(PathBuf::from);
        let files = folder.map(|folder| CertificateFiles {
            certificate: folder.join(self.metrics_cert_name),
            key: folder.join(self.metrics_cert_key),
        });
        Some(MetricsConfig { address: unless_off(self.metrics_bind_address)?, is_secure: self.metrics_secure, files })
    }
}

impl Webhook {
    fn config(self) -> Option<WebhookConfig> {
        if env::var("ENABLE_WEBHOOKS").is_ok_and(|enabled| enabled == "false") {
            return None;
        }
        let given = self.webhook_cert_path.filter(|path| !path.is_empty()).map(PathBuf::from);
        let folder = given.clone().unwrap_or_else(|| env::temp_dir().join("k8s-webhook-server/serving-certs"));
        let (certificate, key) = (folder.join(self.webhook_cert_name), folder.join(self.webhook_cert_key));
        if given.is_none() && !certificate.exists() {
            tracing::warn!(
                "admission webhooks are off for want of a certificate; pass --webhook-cert-path, or set ENABLE_WEBHOOKS=false"
            );
            return None;
        }
        Some(WebhookConfig {
            address: format!("{}:{}", self.webhook_host, self.webhook_port),
            files: CertificateFiles { certificate, key },
        })
    }
}

fn read_public_keys(file: &Path) -> Result<Vec<PublicKey>> {
    let read = || anyhow::Ok(PublicKey::parse_all(&std::fs::read_to_string(file)?)?);
    read().with_context(|| format!("--plugin-public-keys {}", file.display()))
}
