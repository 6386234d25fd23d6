//! Writes each family's CustomResourceDefinitions below the folder given. `make generate` runs it.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result};
use davit_dev::{metal_crds, openshift_crds};

fn main() -> Result<()> {
    let root = PathBuf::from(env::args_os().nth(1).context("usage: crds FOLDER")?);
    for (family, definitions) in [("metal", metal_crds()), ("openshift", openshift_crds())] {
        let folder = root.join(family);
        fs::create_dir_all(&folder)?;
        for definition in definitions {
            let plural = definition["spec"]["names"]["plural"].as_str().context("a definition has no plural")?;
            let yaml = serde_saphyr::to_string(&definition)?;
            fs::write(
                folder.join(format!("{plural}.yaml")),
                format!("# Generated from plugins/{family}/api by `make generate`.\n{yaml}"),
            )?;
        }
    }
    Ok(())
}
