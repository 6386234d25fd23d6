//! `davit servers`, which lists, filters and sorts Servers by what they are made of.

mod facts;
mod output;

use std::io::{Write, stdout};

use anyhow::Result;
use davit_common::kubernetes::Connection;
use metal_api::{Server, version};

use crate::cluster;
use facts::{Column, Facts};
use output::Format;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  davit servers --state Available --min-memory 128 --sort memory
  davit servers --model R750 --bios-below 1.10 -o csv > old.csv")]
pub struct Args {
    /// Only Servers with these labels, as for kubectl
    #[arg(long, short = 'l', value_name = "SELECTOR")]
    selector: Option<String>,
    #[command(flatten)]
    filter: Filter,
    /// The column to sort by
    #[arg(long, value_name = "COLUMN", default_value = "name")]
    sort: Column,
    /// Put the largest first
    #[arg(long)]
    reverse: bool,
    #[arg(long, short, default_value = "table")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
struct Filter {
    /// Only this state, such as Available
    #[arg(long)]
    state: Option<String>,
    /// Only this health
    #[arg(long, value_parser = ["OK", "Warning", "Critical"], ignore_case = true)]
    health: Option<String>,
    /// Only vendors whose name contains this
    #[arg(long, value_name = "TEXT")]
    vendor: Option<String>,
    /// Only models whose name contains this
    #[arg(long, value_name = "TEXT")]
    model: Option<String>,
    /// Only a BIOS that is older than this
    #[arg(long, value_name = "VERSION")]
    bios_below: Option<String>,
    /// At least this much memory
    #[arg(long, value_name = "GIB", default_value_t = 0)]
    min_memory: i64,
    /// At least this many processor cores
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    min_cores: i64,
    /// At least this many drives
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    min_disks: i64,
    /// At least this many GPUs
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    min_gpus: i64,
}

impl Filter {
    fn admits(&self, it: &Facts) -> bool {
        let equals =
            |wanted: &Option<String>, fact: &str| wanted.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(fact));
        let contains = |wanted: &Option<String>, fact: &str| {
            wanted.as_ref().is_none_or(|it| fact.to_lowercase().contains(&it.to_lowercase()))
        };
        equals(&self.state, &it.state)
            && equals(&self.health, &it.health)
            && contains(&self.vendor, &it.vendor)
            && contains(&self.model, &it.model)
            && self.bios_below.as_ref().is_none_or(|limit| !it.bios.is_empty() && version::is_older(&it.bios, limit))
            && it.memory_gib >= self.min_memory
            && it.cores >= self.min_cores
            && it.disks >= self.min_disks
            && it.gpus >= self.min_gpus
    }
}

pub async fn run(Args { selector, filter, sort, reverse, output, connection }: Args) -> Result<()> {
    let servers = cluster::list::<Server>(&connection.connect().await?, selector.as_deref()).await?;
    let mut found: Vec<_> = servers.iter().map(Facts::of).filter(|facts| filter.admits(facts)).collect();
    found.sort_by(|a, b| a.compare(b, sort).then_with(|| a.compare(b, Column::Name)));
    if reverse {
        found.reverse();
    }
    Ok(stdout().write_all(&output.render(&found)?)?)
}
