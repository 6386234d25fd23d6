//! Writes each family's CustomResourceDefinitions below the folder given. `make generate` runs it.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result};
use davit_dev::{davit_crds, metal_crds, openshift_crds};

fn main() -> Result<()> {
    let root = PathBuf::from(env::args_os().nth(1).context("usage: crds FOLDER")?);
    let families = [
        ("davit", "host/api", davit_crds()),
        ("metal", "plugins/metal/api", metal_crds()),
        ("openshift", "plugins/openshift/api", openshift_crds()),
    ];
    for (family, source, definitions) in families {
        let folder = root.join(family);
        fs::create_dir_all(&folder)?;
        for definition in definitions {
            let plural = definition["spec"]["names"]["plural"].as_str().context("a definition has no plural")?;
            let yaml = serde_saphyr::to_string(&definition)?;
            fs::write(
                folder.join(format!("{plural}.yaml")),
                format!("# Generated from {source} by `make generate`.\n{yaml}"),
            )?;
        }
    }
    Ok(())
}
