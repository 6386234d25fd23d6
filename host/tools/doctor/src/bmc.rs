//! Reads one BMC, and says what Davit can and cannot do with it.
//!
//! The BMC is only read. The verdicts come from running the bundled plugins against a simulated copy of it, so they
//! cannot differ from what the operator would try.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use davit_address::Origin;
use davit_common::text::printable;
use davit_redfish::{Config, Credentials, Target, Transport};

use crate::{
    Finding,
    crawl::{self, Capture},
    examine, scrub,
};

const PASSWORD: &str = "DAVIT_BMC_PASSWORD";

#[derive(clap::Args)]
#[command(next_help_heading = "To check a BMC")]
#[group(id = "bmc", conflicts_with_all = ["kubeconfig", "context"])]
pub struct Args {
    /// The BMC, such as https://10.0.0.7
    #[arg(requires = "username")]
    address: Option<String>,
    /// The account's name; one that may only read is enough
    #[arg(long, value_name = "NAME")]
    username: Option<String>,
    /// A file whose first line is the password; by default $DAVIT_BMC_PASSWORD has it
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// The authorities that must vouch for the BMC's certificate, in PEM
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// The SHA-256 of the one certificate to accept
    #[arg(long, value_name = "HEX")]
    certificate_sha256: Option<String>,
    /// Allow the TLS versions and ciphers of old BMCs
    #[arg(long)]
    legacy_tls: bool,
    /// Log in with a session, for a BMC that takes no Basic authentication
    #[arg(long)]
    session: bool,
    /// Save the tree for `davit sim --capture`, with secrets, serial numbers and addresses replaced
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Examine a saved tree in place of a BMC
    #[arg(long, value_name = "FILE", conflicts_with_all = ["address", "save"])]
    capture: Option<PathBuf>,
}

impl Args {
    /// Whether any of the flags for a BMC is given.
    pub fn is_given(&self) -> bool {
        self.address.is_some() || self.capture.is_some() || self.username.is_some() || self.save.is_some()
    }
}

pub async fn examine(args: &Args) -> Result<Vec<Finding>> {
    let (capture, mut findings) = match &args.capture {
        Some(file) => (
            serde_json::from_slice(&read(file)?).with_context(|| format!("{} is no capture", file.display()))?,
            Vec::new(),
        ),
        None => read_bmc(args).await?,
    };
    eprintln!("Trying the plugins on a copy of the BMC. The first time, they are compiled, which takes a while.");
    findings.extend(tokio::task::spawn_blocking(move || examine::all(&capture)).await??);
    Ok(findings)
}

fn read(file: &Path) -> Result<Vec<u8>> {
    fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

/// Returns the scrubbed tree, and what reading it has shown.
async fn read_bmc(args: &Args) -> Result<(Capture, Vec<Finding>)> {
    let address = args.address.as_deref().context("name the BMC, such as https://10.0.0.7")?;
    let url = if address.contains("://") { address.to_owned() } else { format!("https://{address}") };
    let origin: Origin = url.trim_end_matches('/').trim_end_matches("/redfish/v1").parse()?;
    let password = match &args.password_file {
        Some(file) => {
            String::from_utf8(read(file)?)?.trim_start_matches('\u{feff}').lines().next().unwrap_or_default().into()
        }
        None => {
            env::var(PASSWORD).with_context(|| format!("give the password by --password-file or in ${PASSWORD}"))?
        }
    };
    let credentials = Credentials { username: args.username.clone().unwrap_or_default(), password };
    let known = [origin.host.to_string(), credentials.username.clone(), credentials.password.clone()];
    let ca_pem = args.ca_file.as_deref().map(read).transpose()?;
    let trust = match (&args.certificate_sha256, &ca_pem) {
        _ if !origin.https => "without TLS",
        (None, None) => "without checking the certificate",
        _ => "with the certificate checked",
    };
    let transport = Transport::new(Config { ca_pem, opens_sessions: args.session, ..Config::default() })?;
    let target = Target {
        origin,
        credentials,
        certificate_sha256: args.certificate_sha256.clone(),
        legacy_tls: args.legacy_tls,
    };
    let crawled = crawl::tree(&transport.open(target)?).await;
    transport.shutdown().await;
    let (tree, unread) = crawled.map_err(|error| anyhow!("the BMC cannot be read: {}", printable(error)))?;

    let capture = scrub::capture(tree, &known)?;
    let mut findings = vec![Finding::new("Log in", Ok(format!("read {} resources, {trust}", capture.len())))];
    if let Some((path, why)) = unread.first() {
        findings
            .push(Finding::new("Read every link", Err(format!("{} failed; the first is {path}: {why}", unread.len()))));
    }
    if let Some(file) = &args.save {
        fs::write(file, serde_json::to_vec_pretty(&capture)?)
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok((capture, findings))
}
