//! Builds a JavaScript project into a component, with the project's own componentize-js.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};

use crate::{
    contract::{WORLD, Workshop},
    tool,
};

const TOOL: &str = "node_modules/.bin/componentize-js";
/// The SDK's module that implements the exports. It imports the project's `plugin.js`.
const ENTRY: &str = "sdk/component.js";

pub fn build(folder: &Path) -> Result<Vec<u8>> {
    let folder = folder.canonicalize()?;
    // As in Node, the nearest `node_modules` counts, so projects can share one in a parent folder.
    let program = folder.ancestors().map(|it| it.join(TOOL)).find(|it| it.is_file());
    let mut command = Command::new(program.unwrap_or_else(|| folder.join(TOOL)));
    // The engine cannot follow a link out of the folder that it runs in, and puts that folder's path into the component.
    let (workshop, sources) = (Workshop::new()?, tempfile::tempdir()?);
    copy_modules(&folder, sources.path()).context("cannot copy the project's modules")?;
    command.args([ENTRY, "--disable", "http", "fetch-event", "--world-name", WORLD, "--wit"]).arg(workshop.wit());
    command.arg("--out").arg(workshop.output()).current_dir(sources.path());
    tool::run(&mut command, "run `npm install`")?;
    Ok(fs::read(workshop.output())?)
}

fn copy_modules(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        let path = from.join(&name);
        if name == "node_modules" || name.as_encoded_bytes().starts_with(b".") {
            continue;
        }
        if path.is_dir() {
            copy_modules(&path, &to.join(&name))?;
        } else if path.extension().is_some_and(|it| it == "js" || it == "mjs") {
            fs::copy(&path, to.join(&name))?;
        }
    }
    Ok(())
}
