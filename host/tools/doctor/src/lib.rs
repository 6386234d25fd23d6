//! `davit doctor`: checks an installation, or says what Davit can and cannot do with one BMC. It changes nothing.

mod bmc;
mod crawl;
mod examine;
mod installation;
mod rehearsal;
mod scrub;

use std::io::{Write, stdout};

use anyhow::{Result, ensure};
use davit_common::{
    kubernetes::Connection,
    text::{Output, printable_lines, table},
};
use serde::Serialize;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  davit doctor --context production
  davit doctor https://10.0.0.7 --username root --password-file password --save r750.json")]
pub struct Args {
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Output,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    bmc: bmc::Args,
}

/// What shows that something works, or why it does not.
type Verdict = Result<String, String>;

#[derive(Serialize)]
struct Finding {
    feature: String,
    works: bool,
    detail: String,
}

impl Finding {
    fn new(feature: &str, verdict: Verdict) -> Self {
        Self { feature: feature.into(), works: verdict.is_ok(), detail: verdict.unwrap_or_else(|why| why) }
    }
}

pub async fn run(Args { output, connection, bmc }: Args) -> Result<()> {
    if bmc.is_given() {
        let lead = "Nothing was changed. Each request named below went only to a simulated copy of the BMC.";
        return print(output, lead, &bmc::examine(&bmc).await?);
    }
    let findings = installation::examine(connection.connect().await?).await?;
    print(output, "Nothing was changed.", &findings)?;
    ensure!(findings.iter().all(|finding| finding.works), "the installation has faults");
    Ok(())
}

fn print(output: Output, lead: &str, findings: &[Finding]) -> Result<()> {
    let row = |it: &Finding| vec![if it.works { "yes" } else { "no" }.into(), it.feature.clone(), it.detail.clone()];
    let text = match output {
        Output::Json => serde_json::to_string(findings)? + "\n",
        Output::Text => {
            printable_lines([lead.into()].into_iter().chain(table(&Vec::from_iter(findings.iter().map(row)))))
        }
    };
    Ok(stdout().write_all(text.as_bytes())?)
}
