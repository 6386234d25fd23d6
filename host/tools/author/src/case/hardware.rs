//! The Servers of a case, and the BMCs that are simulated for them.

use std::{
    fmt::Display,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    str::FromStr,
};

use anyhow::{Context, Result, ensure};
use davit_sim::{AnyQuirk, BmcConfig, Service, Tree, Vendor};
use serde::{Deserialize, Deserializer, de::Error};

const MAX_CAPTURE_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Server {
    pub name: String,
    /// Makes the Server Reserved for a claim of this name.
    pub claim: Option<String>,
    vendor: Option<Parsed<Vendor>>,
    #[serde(default)]
    quirks: Vec<Parsed<AnyQuirk>>,
    /// A recorded Redfish tree, relative to the case's file.
    capture: Option<PathBuf>,
    #[serde(skip)]
    captured: Option<Tree>,
}

/// A value that is written as on the command line.
struct Parsed<T>(T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(D::Error::custom)
    }
}

impl Server {
    pub fn read_capture(&mut self, case_file: &Path) -> Result<()> {
        let Some(capture) = &self.capture else { return Ok(()) };
        ensure!(self.vendor.is_none(), "the Server {} has both a vendor and a capture", self.name);
        let file = case_file.with_file_name("").join(capture);
        let read = || {
            let mut json = Vec::new();
            File::open(&file)?.take(MAX_CAPTURE_BYTES + 1).read_to_end(&mut json)?;
            ensure!(json.len() as u64 <= MAX_CAPTURE_BYTES, "it is larger than {} MiB", MAX_CAPTURE_BYTES >> 20);
            let tree = Tree::from_capture(&json)?;
            let machines = Service::new(BmcConfig { tree: tree.clone(), ..BmcConfig::default() }).machines();
            ensure!(!machines.is_empty(), "it has no system");
            Ok(tree)
        };
        self.captured = Some(read().with_context(|| format!("the capture {}", file.display()))?);
        Ok(())
    }

    pub fn hardware(&self) -> BmcConfig {
        let config = BmcConfig::default().with_quirks(self.quirks.iter().map(|Parsed(quirk)| *quirk));
        let built_in = self.vendor.as_ref().map(|Parsed(vendor)| Tree::builtin_of(*vendor, 1));
        BmcConfig { tree: self.captured.clone().or(built_in).unwrap_or(config.tree), ..config }
    }
}
