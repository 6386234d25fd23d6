//! `davit plugin test`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use davit_author::{case, project};
use davit_dev::RemoteApi;

use super::{component, print_plain};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  davit plugin test\n  davit plugin test --cluster\n  davit plugin test --plugin vendor-label.wasm label.yaml"
)]
pub struct Args {
    /// Files of cases, or folders of such
    #[arg(default_value = "tests")]
    cases: Vec<PathBuf>,
    /// A component file, or a bundled plugin's name; by default the project in this folder is built
    #[arg(long, value_name = "FILE")]
    plugin: Option<String>,
    /// Run the cases on a real API server, which is started for them from etcd and kube-apiserver on the PATH
    #[arg(long)]
    cluster: bool,
}

pub fn run(args: Args) -> Result<()> {
    let mut cases = Vec::new();
    for path in &args.cases {
        for file in files_at(path).with_context(|| path.display().to_string())? {
            cases.extend(case::read(&file)?.into_iter().map(|case| (file.clone(), case)));
        }
    }
    ensure!(!cases.is_empty(), "there is no .yaml file to run");
    let component = match &args.plugin {
        Some(name) => component::read(name)?,
        None => fs::read(project::build(Path::new("."))?)?,
    };
    let cluster = args.cluster.then(RemoteApi::start).transpose().context("cannot start an API server")?;
    let mut failures = 0;
    for (file, case) in &cases {
        let note = if args.cluster && !case.fits_a_cluster() { " (in memory, since it restores objects)" } else { "" };
        let title = format!("{}: {}{note}", file.display(), case.name);
        let result = case.run(&component, cluster.as_ref().filter(|_| case.fits_a_cluster()));
        failures += usize::from(result.is_err());
        print_plain(&match result {
            Ok(1) => format!("ok      {title}\n"),
            Ok(runs) => format!("ok      {title} (and with {} mishaps)\n", runs - 1),
            Err(failure) => {
                format!("FAILED  {title}\n        {}\n", format!("{failure:#}").replace('\n', "\n        "))
            }
        })?;
    }
    ensure!(failures == 0, "{failures} of {} cases failed", cases.len());
    Ok(())
}

fn files_at(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.into()]);
    }
    let mut files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "yaml" || extension == "yml"));
    files.sort();
    Ok(files)
}
