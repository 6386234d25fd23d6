//! `Stage`: a real control plane for one test, and the operator processes that run against it.

use std::{
    collections::BTreeSet,
    fs,
    io::{BufRead, BufReader},
    net::Ipv4Addr,
    ops::Deref,
    path::{Path, PathBuf},
};

use davit_contract::{Kind, ObjectRef};
use davit_dev::{BootController, ControlPlane, Process, Scratch, davit_crds, free_port, metal_crds};
use davit_sim::{AnyQuirk, BmcConfig, RunningBmc, Scheme, Simulator};
use kube::api::ListParams;
use parking_lot::Mutex;
use rustix::process::{Pid, test_kill_process};
use serde_json::{Value, json};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{Api, Operator, eventually, objects::*, precompile};

/// A control plane takes seconds to start and hundreds of megabytes, so tests share a few.
static TURNS: Semaphore = Semaphore::const_new(2);
/// The idle control planes, each with the port that its webhooks are registered for.
static SPARE: Mutex<Vec<(ControlPlane, u16)>> = Mutex::new(Vec::new());

pub struct Stage {
    pub api: Api,
    /// Where the operator's registry listens.
    pub registry: String,
    pub folder: Scratch,
    davit: PathBuf,
    plane: Option<ControlPlane>,
    webhook_port: u16,
    /// The process of the latest operator that was given `webhook_port`.
    webhook_server: Mutex<Option<Pid>>,
    is_shared: bool,
    _turn: SemaphorePermit<'static>,
}

impl Deref for Stage {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Stage {
    /// Takes a shared control plane, wiped down to our CRDs and the simulator's login. It has no garbage collector.
    pub async fn new(davit: &str) -> Self {
        precompile(davit.as_ref());
        let turn = TURNS.acquire().await.unwrap();
        let spare = SPARE.lock().pop();
        let is_new = spare.is_none();
        let mut stage = Self::on(davit, spare, turn).await;
        if is_new {
            stage.install(&shared_crds()).await;
        }
        stage.wipe().await;
        stage.apply(login()).await;
        stage.is_shared = true;
        stage
    }

    /// Starts a control plane without CRDs, which no other test will use.
    pub async fn bare(davit: &str) -> Self {
        precompile(davit.as_ref());
        Self::on(davit, None, TURNS.acquire().await.unwrap()).await
    }

    /// Like [`Self::new`] without the login, on a control plane of its own. Others could not clean up after some tests.
    pub async fn own(davit: &str) -> Self {
        let mut stage = Self::bare(davit).await;
        stage.install(&shared_crds()).await;
        stage
    }

    /// Like [`Self::bare`], for the pod's binary. That has no command to fill the compile cache, so the testkit does.
    pub async fn for_pod(operator: &str) -> Self {
        let fill_cache =
            || davit_bundle::PLUGINS.iter().for_each(|(_, component)| drop(davit_testkit::load(component)));
        tokio::task::spawn_blocking(fill_cache).await.unwrap();
        Self::on(operator, None, TURNS.acquire().await.unwrap()).await
    }

    async fn on(davit: &str, spare: Option<(ControlPlane, u16)>, turn: SemaphorePermit<'static>) -> Self {
        let is_new = spare.is_none();
        let (plane, webhook_port) = match spare {
            Some(spare) => spare,
            None => (ControlPlane::start().await.unwrap(), free_port().unwrap()),
        };
        let stage = Self {
            api: Api(plane.client().await.unwrap()),
            registry: format!("127.0.0.1:{}", free_port().unwrap()),
            folder: Scratch::new().unwrap(),
            davit: davit.into(),
            plane: Some(plane),
            webhook_port,
            webhook_server: Mutex::default(),
            is_shared: false,
            _turn: turn,
        };
        fs::create_dir(stage.plugin_dir()).unwrap();
        if is_new {
            stage.install_chart().await;
            fs::rename(stage.kubeconfig_of("davit").await, stage.home().join("davit.kubeconfig")).unwrap();
        }
        stage
    }

    /// A folder that lasts as long as the control plane.
    pub(crate) fn home(&self) -> &Path {
        self.plane.as_ref().expect("only the destructor takes it").folder()
    }

    pub fn webhook_port(&self) -> u16 {
        self.webhook_port
    }

    /// Starts a long-running `davit` command, and returns its process and the lines that it prints.
    pub fn follow(&self, arguments: &[&str]) -> (Process, impl Iterator<Item = String> + use<>) {
        let (lines, output) = std::io::pipe().unwrap();
        let process = Process::spawn(&self.davit, |davit| {
            davit.args(arguments).env("KUBECONFIG", self.kubeconfig()).stdout(output)
        });
        (process.unwrap(), BufReader::new(lines).lines().map(Result::unwrap))
    }

    pub(crate) fn binary(&self) -> &Path {
        &self.davit
    }

    /// Runs a command of `davit` as the administrator.
    pub async fn davit(&self, arguments: &[&str]) -> Result<String, String> {
        crate::run(tokio::process::Command::new(&self.davit).args(arguments).env("KUBECONFIG", self.kubeconfig())).await
    }

    pub fn plane(&mut self) -> &mut ControlPlane {
        self.plane.as_mut().expect("only the destructor takes it")
    }

    pub fn kubeconfig(&self) -> String {
        self.home().join("kubeconfig").display().to_string()
    }

    pub async fn install(&mut self, crds: &[Value]) {
        self.plane().install_crds(crds).await.unwrap();
    }

    pub fn plugin_dir(&self) -> PathBuf {
        self.folder.path().join("plugins")
    }

    /// Writes a file into the test's scratch folder, and returns its path.
    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(name);
        fs::write(&path, contents).unwrap();
        path.display().to_string()
    }

    /// Starts the operator on loopback, with the chart's service account and webhooks. `flags` override the usual
    /// flags. An operator for fixture plugins runs as the administrator, because the chart grants them nothing.
    pub fn operator(&self, flags: &[&str]) -> Operator {
        self.operator_of(&self.davit, flags)
    }

    /// Like [`Self::operator`], with another binary.
    pub fn operator_of(&self, davit: &Path, flags: &[&str]) -> Operator {
        let is_for_fixtures =
            flags.contains(&"--plugins=none") || fs::read_dir(self.plugin_dir()).unwrap().next().is_some();
        let kubeconfig = self.home().join(if is_for_fixtures { "kubeconfig" } else { "davit.kubeconfig" });
        let mut server = self.webhook_server.lock();
        let serves_webhooks = server.is_none_or(|pid| test_kill_process(pid).is_err());
        let usual = [
            "run".into(),
            format!("--kubeconfig={}", kubeconfig.display()),
            format!("--webhook-cert-path={}", self.home().join("certificate").display()),
            format!("--webhook-port={}", if serves_webhooks { self.webhook_port } else { 0 }),
            format!("--plugin-dir={}", self.plugin_dir().display()),
            format!("--registry-url=http://{}", self.registry),
            format!("--registry-bind-address={}", self.registry),
        ];
        let fixed = [
            "--probe-os-image=fooOS:latest",
            "--probe-image=foo:latest",
            "--enforce-first-boot",
            "--power-polling-interval=50ms",
            "--health-probe-bind-address=0",
            "--metrics-bind-address=0",
            "--dns-bind-address=127.0.0.1:0",
            "--webhook-host=127.0.0.1",
            "--bmc-networks=127.0.0.0/8",
        ];
        let operator = Operator::start(
            davit,
            &usual.into_iter().chain(fixed.iter().chain(flags).map(|flag| flag.to_string())).collect::<Vec<_>>(),
        );
        if serves_webhooks {
            *server = Pid::from_raw(operator.process.id().cast_signed());
        }
        operator
    }

    pub fn boot_controller(&self) -> BootController {
        BootController::start(self.api.0.clone())
    }

    /// Starts a simulated BMC whose machines register with the operator when they boot from the network.
    pub async fn simulate(&self, config: BmcConfig, scheme: Scheme) -> RunningBmc {
        Simulator::new(Some(format!("http://{}", self.registry)))
            .serve(config, (Ipv4Addr::LOCALHOST, 0).into(), scheme)
            .await
            .unwrap()
    }

    /// Applies a BMC object for the simulated BMC, and returns its first Server, which does not exist yet.
    pub async fn plug_in(&self, name: &str, simulated: &RunningBmc) -> ObjectRef {
        self.apply(davit_dev::fleet::bmc(name, simulated)).await;
        SERVER.named(&format!("{name}-system-0"))
    }

    /// Adds a BMC, and waits until its Server `bmc-system-0` is Available. The operator and a boot controller must run.
    pub async fn available(&self, config: BmcConfig) -> (RunningBmc, ObjectRef) {
        let simulated = self.simulate(config, Scheme::Http).await;
        let server = self.plug_in("bmc", &simulated).await;
        self.reach(&server, state("Available", "Off")).await;
        (simulated, server)
    }

    /// Removes every object of our kinds, and what tests leave in the namespace `default`. No operator may be running.
    pub async fn wipe(&self) {
        let custom = shared_crds().into_iter().map(|crd| {
            let text = |pointer| crd.pointer(pointer).unwrap().as_str().unwrap().to_owned();
            let api_version = format!("{}/{}", text("/spec/group"), text("/spec/versions/0/name")).into();
            (Kind { api_version, kind: text("/spec/names/kind").into() }, None)
        });
        let lease = Kind::new("coordination.k8s.io/v1", "Lease");
        for (kind, within) in
            custom.chain([(EVENT, None)]).chain([CONFIG_MAP, SECRET, lease].map(|kind| (kind, Some("default"))))
        {
            // Repeat until nothing is left, since a garbage collector or a killed operator's last write may interfere.
            eventually(async || {
                let left = self.of(&kind, within).list(&ListParams::default()).await.unwrap().items;
                for namespace in BTreeSet::from_iter(left.iter().map(|object| object.metadata.namespace.as_deref())) {
                    let api = self.of(&kind, namespace);
                    api.delete_collection(&Default::default(), &ListParams::default()).await.ok();
                }
                for held in left.iter().map(|object| &object.metadata).filter(|it| it.finalizers.is_some()) {
                    let target = kind.object(held.namespace.as_deref(), held.name.as_deref().unwrap());
                    self.try_patch(&target, json!({"metadata": {"finalizers": null}})).await.ok();
                }
                left.is_empty().then_some(()).ok_or(format!("{} of {kind} are left", left.len()))
            })
            .await;
        }
    }
}

fn shared_crds() -> Vec<Value> {
    [davit_crds(), metal_crds()].concat()
}

impl Drop for Stage {
    fn drop(&mut self) {
        if self.is_shared && !std::thread::panicking() {
            SPARE.lock().extend(self.plane.take().map(|plane| (plane, self.webhook_port)));
        }
    }
}

/// Returns the bodies of the requests that a BMC has answered, except reads, logins and logouts.
pub fn commands_to(simulated: &RunningBmc) -> Vec<Value> {
    let requests = simulated.with(|service| service.requests()).into_iter();
    let commands = requests.filter(|request| request.method != "GET" && !request.path.contains("Sessions"));
    commands.map(|request| request.body.unwrap_or_default()).collect()
}

/// The default BMC with these quirks, whose ids have spaces between them.
pub fn with_quirks(ids: &str) -> BmcConfig {
    BmcConfig::default().with_quirks(ids.split_whitespace().map(|id| id.parse::<AnyQuirk>().unwrap()))
}

/// Writes a component into a plugin folder as `cp` would: in place, and not atomically.
pub fn copy_plugin(folder: &Path, name: &str, component: &[u8]) {
    fs::write(folder.join(format!("{name}.wasm")), component).unwrap();
}
