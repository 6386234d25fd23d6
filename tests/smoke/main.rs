//! Has a packaged `davit` discover and claim a server outside the checkout. `make image` and `make dist` run this.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use clap::Parser;
use davit_dev::{BootController, ControlPlane, Process, Scratch, davit_crds, fleet, free_port, metal_crds};
use davit_sim::{BmcConfig, Scheme, Simulator};
use davit_tests::{Api, Operator, objects::*, run};
use serde_json::{Value, json};
use tokio::process::Command;

#[derive(Parser)]
#[command(arg_required_else_help = true)]
struct Args {
    /// An installed binary
    #[arg(long)]
    binary: Option<PathBuf>,
    #[arg(long)]
    tarball: Option<PathBuf>,
    /// An operator image in buildah's storage
    #[arg(long, requires = "probe_image")]
    image: Option<String>,
    /// A probe image, which registers the machine in place of the simulator
    #[arg(long)]
    probe_image: Option<String>,
}

/// One of buildah's working containers.
struct Container {
    name: String,
    entry_point: Vec<String>,
}

impl Container {
    async fn of(image: &str) -> Self {
        let buildah = async |arguments: &[&str]| run(Command::new("buildah").args(arguments)).await.unwrap();
        let about: Value = serde_json::from_str(&buildah(&["inspect", "--type=image", image]).await).unwrap();
        let entry_point = serde_json::from_value(about["OCIv1"]["config"]["Entrypoint"].clone()).unwrap();
        Self { name: buildah(&["from", "--pull-never", image]).await.trim().into(), entry_point }
    }

    fn command(&self, mounted: &Path) -> Vec<String> {
        let volume = format!("--volume={0}:{0}:ro", mounted.display());
        [
            ["buildah", "run", "--isolation=chroot", &volume, &self.name, "--"].map(String::from).into(),
            self.entry_point.clone(),
        ]
        .concat()
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        std::process::Command::new("buildah").args(["rm", &self.name]).output().ok();
    }
}

#[tokio::main]
async fn main() {
    let (args, folder) = (Args::parse(), Scratch::new().unwrap());
    let mut plane = ControlPlane::start().await.unwrap();
    plane.install_crds(&[davit_crds(), metal_crds()].concat()).await.unwrap();
    let (api, kubeconfig) = (Api(plane.client().await.unwrap()), folder.path().join("shared/kubeconfig"));
    // The image runs as another user, so the kubeconfig must be readable by all. The parent folder stays private.
    fs::create_dir(folder.path().join("shared")).unwrap();
    fs::copy(plane.kubeconfig(), &kubeconfig)
        .and_then(|_| fs::set_permissions(&kubeconfig, PermissionsExt::from_mode(0o644)))
        .unwrap();

    let mut containers = Vec::new();
    for image in args.image.iter().chain(&args.probe_image) {
        containers.push(Container::of(image).await);
    }
    let shared = kubeconfig.parent().unwrap();
    let program = match (args.binary, args.tarball) {
        (Some(binary), _) => vec![std::path::absolute(binary).unwrap().display().to_string()],
        (_, Some(tarball)) => {
            run(Command::new("tar").arg("-xf").arg(tarball).arg("--strip-components=1").arg("-C").arg(folder.path()))
                .await
                .unwrap();
            vec![folder.path().join("davit").display().to_string()]
        }
        _ => containers[0].command(shared),
    };
    let registry = format!("127.0.0.1:{}", free_port().unwrap());
    let flags = format!(
        "run --kubeconfig={} --probe-os-image=os --probe-image=probe --registry-url=http://{registry} \
         --registry-bind-address={registry} --health-probe-bind-address=0 --metrics-bind-address=0 --power-polling-interval=100ms",
        kubeconfig.display()
    );
    env::set_current_dir(folder.path()).unwrap();
    let command =
        [vec!["--unset=DAVIT_COMPILE_CACHE".into()], program, flags.split_whitespace().map(String::from).collect()]
            .concat();
    let started = std::time::Instant::now();
    let (operator, _boot) = (Operator::start(Path::new("env"), &command), BootController::start(api.0.clone()));
    operator.logs(16, json!({"message": "plugin running"})).await;
    println!("its 16 metal plugins ran after {:.1?}", started.elapsed());

    let simulator = Simulator::new(containers.is_empty().then(|| format!("http://{registry}")));
    let bmc = simulator.serve(BmcConfig::default(), ([127, 0, 0, 1], 0).into(), Scheme::Http).await.unwrap();
    api.apply_all([login(), fleet::bmc("bmc", &bmc)]).await;
    let server = SERVER.named("bmc-system-0");
    let _probe = match containers.get(1) {
        Some(probe) => Some(start_probe(&api, &probe.command(shared)).await),
        None => None,
    };
    api.reach(&server, state("Available", "Off")).await;
    api.reach_reason(&api.apply(claim("claim", json!({}))).await, "Bound: ").await;
    println!("it has discovered and claimed {server}");
}

/// Starts the probe with the arguments that follow the image's name in the machine's ignition.
async fn start_probe(api: &Api, command: &[String]) -> Process {
    use base64::{Engine, prelude::BASE64_STANDARD};
    api.reach(&SERVER.named("bmc-system-0"), state("Discovery", "On")).await;
    let secret = api.get(&local(&SECRET, "bmc-system-0")).await;
    let ignition =
        String::from_utf8(BASE64_STANDARD.decode(secret["data"]["ignition"].as_str().unwrap()).unwrap()).unwrap();
    let (_, flags) = ignition.lines().find_map(|line| line.split_once("./launch.sh ")).unwrap();
    Process::spawn(&command[0], |buildah| {
        buildah.args(&command[1..]).args(flags.split_whitespace()).arg("--lldp-sync-duration=0")
    })
    .unwrap()
}
