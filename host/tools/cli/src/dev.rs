//! `davit dev`: a local control plane, a simulated fleet and the operator.

use std::{
    env,
    ffi::OsString,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use davit_cluster::Cluster;
use davit_contract::{Change, ObjectRef, Write};
use davit_dev::{
    BootController, ControlPlane, Process, davit_crds, free_port, lab::Network, metal_crds, openshift_crds,
};
use davit_lifecycle::PluginDir;
use davit_observe::ui::Ui;
use davit_operator::cli::logging;
use davit_sandbox::{Limits, Sandbox};
use serde_json::Value;
use tracing::level_filters::LevelFilter;

use crate::{
    plugin::Loader,
    sim::{Fleet, Hardware},
};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  davit dev --bmcs 100 --vendor dell\n  davit dev --plugin-dir dist\n  davit dev --bmcs 2 --qemu bios --agent-layout target/agent-image"
)]
pub struct Args {
    /// How many BMCs to simulate
    #[arg(long, value_name = "COUNT", default_value_t = 12)]
    bmcs: u16,
    /// Watched for NAME.wasm files, whose CRDs are installed too; by default a temporary one
    #[arg(long, value_name = "DIR")]
    plugin_dir: Option<PathBuf>,
    /// With --qemu, the folder that `make agent-image` has written
    #[arg(long, value_name = "DIR", requires = "qemu", required_if_eq_any = [("qemu", "bios"), ("qemu", "uefi")])]
    agent_layout: Option<PathBuf>,
    /// Further flags of `davit run`
    #[arg(last = true, value_name = "FLAGS")]
    operator_flags: Vec<OsString>,
    #[command(flatten)]
    loader: Loader,
    #[command(flatten)]
    hardware: Hardware,
}

/// Everything that `davit dev` runs. The fields are dropped in this order, so the control plane ends last.
struct Stack {
    operator: Process,
    _ui: Ui,
    plugins: PluginDir,
    sandbox: Sandbox,
    _boot_controller: Option<BootController>,
    _fleet: Fleet,
    plane: ControlPlane,
}

pub async fn run(args: Args) -> Result<()> {
    logging::to_console(LevelFilter::WARN);
    let mut interrupted = std::pin::pin!(davit_common::signals::interrupted()?);
    let mut stack = tokio::select! {
        stack = start(args) => stack?,
        () = &mut interrupted => return Ok(()),
    };
    let mut checks = tokio::time::interval(Duration::from_millis(500));
    loop {
        tokio::select! {
            () = &mut interrupted => return stack.operator.terminate().await.map(drop),
            status = stack.operator.exited() => bail!("the operator ended with {}", status?),
            _ = checks.tick() => stack.plane.check()?,
            (_, Some(file)) = stack.plugins.next_change() => install_definitions(&mut stack.plane, &stack.sandbox, &file.path).await,
        }
    }
}

async fn start(args: Args) -> Result<Stack> {
    let registry = format!("127.0.0.1:{}", free_port()?);
    let fleet =
        args.hardware.start(args.bmcs, (Ipv4Addr::LOCALHOST, 0).into(), Some(format!("http://{registry}"))).await?;
    let agent = fleet.network.as_ref().zip(args.agent_layout).map(|(network, layout)| network.push(&layout, "agent"));
    let agent = agent.transpose().context("cannot push --agent-layout")?;
    eprintln!("Starting etcd, kube-apiserver and the garbage collector.");
    let mut plane = ControlPlane::start().await?;
    plane.install_crds(&[davit_crds(), metal_crds(), openshift_crds()].concat()).await?;
    let cluster = Cluster::new(plane.client().await?);
    for object in &fleet.objects {
        cluster.write(&creation(object)?).await?;
    }
    let plugin_dir = args.plugin_dir.unwrap_or_else(|| plane.folder().join("plugins"));
    std::fs::create_dir_all(&plugin_dir)?;
    let cache = args.loader.compile_cache.unwrap_or_else(|| plane.folder().join("compiled"));
    let (plugins, sandbox) =
        (PluginDir::open(plugin_dir.clone())?, Loader { compile_cache: Some(cache.clone()) }.sandbox()?);
    for file in plugins.files.values() {
        install_definitions(&mut plane, &sandbox, &file.path).await;
    }
    plane.start_garbage_collector()?;
    let operator = Process::spawn(env::current_exe()?, |davit| {
        davit.arg("run").arg("--kubeconfig").arg(plane.kubeconfig()).arg("--plugin-dir").arg(&plugin_dir);
        davit.args(["--probe-os-image=probe-os:dev", "--probe-image=probe:dev", "--enforce-first-boot"]);
        davit.args(["--power-polling-interval=250ms", "--bmc-networks=127.0.0.0/8", "--health-probe-bind-address=0"]);
        davit.arg("--metrics-bind-address=0").arg("--compile-cache").arg(&cache);
        davit.arg(format!("--registry-url=http://{registry}")).arg(format!("--registry-bind-address={registry}"));
        davit.args(agent.iter().flat_map(|image| Network::operator_flags(image)));
        davit.args(&args.operator_flags).env("ENABLE_WEBHOOKS", "false")
    })?;
    eprintln!(
        "Simulating {} BMCs. Plugins in {} are loaded at once. Ctrl-C removes everything.",
        fleet.bmcs.len(),
        plugin_dir.display()
    );
    eprintln!("Servers appear once the plugins are compiled. `kubectl get plugins` shows those that run.");
    let ui = Ui::start(plane.client().await?, 0).await?;
    eprintln!("Watch it at {}", ui.url());
    println!("export KUBECONFIG={}", plane.kubeconfig().display());
    Ok(Stack {
        operator,
        _ui: ui,
        plugins,
        sandbox,
        _boot_controller: if agent.is_none() { Some(BootController::start(plane.client().await?)) } else { None },
        _fleet: fleet,
        plane,
    })
}

/// Installs a plugin's CRDs. A file that does not load is passed over, since the operator reports why.
async fn install_definitions(plane: &mut ControlPlane, sandbox: &Sandbox, file: &Path) {
    if let Ok(bytes) = std::fs::read(file)
        && let Ok(plugin) = sandbox.load(&bytes, Limits::default()).await
        && let Err(error) = plane.install_crds(&plugin.manifest().definitions).await
    {
        tracing::error!(file = %file.display(), "its definitions cannot be installed: {error:#}");
    }
}

fn creation(object: &Value) -> Result<Write> {
    Ok(Write {
        target: ObjectRef::of(object).context("an object has no name")?,
        change: Change::Create(object.clone()),
    })
}
