//! Writes the CustomResourceDefinitions into the folder given. `make generate` runs it.

use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(env::args_os().nth(1).ok_or("usage: crds FOLDER")?);
    fs::create_dir_all(&folder)?;
    for definition in metal_api::crds::all().map(|definition| definition.into_json()) {
        let plural = definition["spec"]["names"]["plural"].as_str().ok_or("a definition has no plural")?;
        let yaml = serde_saphyr::to_string(&definition)?;
        fs::write(
            folder.join(format!("{plural}.yaml")),
            format!("# Generated from plugins/metal/api by `make generate`.\n{yaml}"),
        )?;
    }
    Ok(())
}
