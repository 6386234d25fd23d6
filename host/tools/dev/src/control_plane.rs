//! Runs etcd, kube-apiserver and, on request, the garbage collector as child processes.

use std::{
    collections::BTreeSet,
    env,
    fs::{self, File},
    net::{Ipv4Addr, TcpListener},
    path::{Path, PathBuf},
    process::Stdio,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams},
};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{Process, Scratch};

/// etcd listens on a Unix socket in the private folder, because it has no authentication. It insists on a port in the
/// URL even so.
const ETCD: &str = "unix://etcd:0";
const ETCD_PEER: &str = "unix://etcd-peer:0";
const ETCD_DATA: &str = "--data-dir=etcd-data";
const API_SERVER: &str = "kube-apiserver";
/// The address of the Service `kubernetes`.
pub const SERVICE_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 1);
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// A real etcd and kube-apiserver, which run until this is dropped.
pub struct ControlPlane {
    // Fields are dropped in order, so the processes end before their folder is removed.
    processes: Vec<(&'static str, Process)>,
    folder: Scratch,
    port: u16,
    api_flags: &'static [&'static str],
    runs_pods: bool,
}

/// The definitions in `crds/metal`.
pub fn metal_crds() -> Vec<Value> {
    metal_api::crds::all().map(|definition| definition.into_json()).collect()
}

/// Returns a free loopback port. The port is below the kernel's ephemeral range, so no outgoing connection takes it
/// before the caller binds it. No port is returned twice, since its first user may not have bound it yet.
pub fn free_port() -> Result<u16> {
    const COUNT: u16 = 20_000;
    static RETURNED: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let mut returned = RETURNED.lock().unwrap_or_else(PoisonError::into_inner);
    while returned.len() < COUNT.into() {
        let port = 12_000 + u16::try_from(getrandom::u32()? % u32::from(COUNT))?;
        if !returned.insert(port) {
            continue;
        }
        match TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
            Err(error) if error.kind() == std::io::ErrorKind::AddrInUse => {}
            bound => return Ok(bound.map(|_| port)?),
        }
    }
    bail!("no free loopback port is left")
}

/// Finds a program in `KUBEBUILDER_ASSETS`, in `.tools/bin` of the checkout that contains this executable, or on
/// `PATH`.
pub(crate) fn find_program(program: &str) -> Result<PathBuf> {
    let executable = env::current_exe()?;
    let assets = env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    let checkout = executable
        .ancestors()
        .filter(|folder| folder.join("environment.yml").is_file())
        .map(|folder| folder.join(".tools/bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    let found = assets
        .into_iter()
        .chain(checkout)
        .chain(env::split_paths(&path))
        .map(|folder| folder.join(program))
        .find(|file| file.is_file());
    let found = found.with_context(|| {
        format!("{program} was not found: run `make tools`, or put it on PATH or in KUBEBUILDER_ASSETS")
    })?;
    Ok(std::path::absolute(found)?)
}

impl ControlPlane {
    pub async fn start() -> Result<Self> {
        Self::start_with(&[]).await
    }

    pub async fn start_with(api_flags: &'static [&'static str]) -> Result<Self> {
        Self::launch(api_flags, false).await
    }

    /// Also starts what a node needs to run Deployments. Nodes reach [`Self::port`] at [`SERVICE_ADDRESS`] only if the
    /// caller forwards that.
    pub async fn start_for_nodes() -> Result<Self> {
        // Without a proxy for Services, the API server has to dial a webhook's pod itself.
        let mut plane = Self::launch(&["--enable-aggregator-routing"], true).await?;
        let common = ["--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0"];
        let controllers = "--controllers=deployment,replicaset,endpoint,endpointslice,serviceaccount,root-ca-cert-publisher,nodelifecycle";
        // An emulated node can be slow to renew its Lease.
        let flags = [controllers, "--root-ca-file=server.crt", "--node-monitor-grace-period=10m"];
        plane.spawn("kube-controller-manager", &[common, flags].concat())?;
        plane.spawn("kube-scheduler", &common).map(|()| plane)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    async fn launch(api_flags: &'static [&'static str], runs_pods: bool) -> Result<Self> {
        let mut plane =
            Self { processes: Vec::new(), folder: Scratch::new()?, port: free_port()?, api_flags, runs_pods };
        plane.write_credentials()?;
        plane.start_etcd()?;
        plane.start_api_server().await?;
        Ok(plane)
    }

    /// Replaces all data with a snapshot that `etcdctl snapshot save` wrote. Its revision is not bumped.
    pub async fn restore(&mut self, snapshot: &str) -> Result<()> {
        self.processes.clear();
        fs::remove_dir_all(self.folder().join("etcd-data"))?;
        // A killed etcd leaves its sockets behind.
        for url in [ETCD, ETCD_PEER] {
            fs::remove_file(self.folder().join(url.trim_start_matches("unix://")))?;
        }
        let status = self.etcdctl(&["snapshot", "restore", snapshot, ETCD_DATA], Stdio::null())?.exited().await?;
        ensure!(status.success(), "etcdctl could not restore {snapshot}: {status}");
        self.start_etcd()?;
        self.start_api_server().await
    }

    fn start_etcd(&mut self) -> Result<()> {
        self.spawn(
            "etcd",
            &[
                ETCD_DATA,
                "--unsafe-no-fsync",
                &format!("--listen-client-urls={ETCD}"),
                &format!("--advertise-client-urls={ETCD}"),
                &format!("--listen-peer-urls={ETCD_PEER}"),
            ],
        )
    }

    /// Starts the API server and waits until it is ready. A new API server remembers no earlier versions of objects, so
    /// a watch cannot resume from before the start.
    pub async fn start_api_server(&mut self) -> Result<()> {
        self.spawn(
            API_SERVER,
            &[
                &[
                    &format!("--etcd-servers={ETCD}"),
                    &format!("--secure-port={}", self.port),
                    "--bind-address=127.0.0.1",
                    "--advertise-address=127.0.0.1",
                    "--endpoint-reconciler-type=none",
                    "--tls-cert-file=server.crt",
                    "--tls-private-key-file=server.key",
                    "--token-auth-file=tokens.csv",
                    "--authorization-mode=RBAC",
                    "--allow-privileged",
                    "--service-account-issuer=https://kubernetes.default.svc",
                    "--service-account-key-file=server.crt",
                    "--service-account-signing-key-file=server.key",
                    "--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112",
                    &format!(
                        "--{}-admission-plugins=ServiceAccount",
                        if self.runs_pods { "enable" } else { "disable" }
                    ),
                    "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
                ],
                self.api_flags,
            ]
            .concat(),
        )?;
        self.await_path("/readyz", |_| true).await?;
        self.await_path("/api/v1/namespaces/default", |_| true).await
    }

    /// Kills the API server, which breaks every watch.
    pub fn stop_api_server(&mut self) {
        self.processes.retain(|(name, _)| *name != API_SERVER);
    }

    /// Sends the API server a signal, as to freeze it or to wake it.
    pub fn signal_api_server(&mut self, signal: Signal) -> Result<()> {
        self.processes.iter_mut().filter(|(name, _)| *name == API_SERVER).try_for_each(|(_, it)| it.signal(signal))
    }

    /// Starts the garbage collector and the namespace controller. Call this after installing CRDs, or the garbage
    /// collector takes half a minute to notice them.
    pub fn start_garbage_collector(&mut self) -> Result<()> {
        let controllers = "--controllers=garbage-collector-controller,namespace-controller";
        self.spawn(
            "kube-controller-manager",
            &["--kubeconfig=kubeconfig", controllers, "--leader-elect=false", "--secure-port=0"],
        )
    }

    /// Runs `etcdctl` against etcd directly, bypassing the API server.
    pub fn etcdctl(&self, arguments: &[&str], output: impl Into<Stdio>) -> Result<Process> {
        Process::spawn(find_program("etcdctl")?, |command| {
            command.args(["--endpoints", ETCD]).args(arguments).current_dir(self.folder()).stdout(output)
        })
    }

    /// The path of a kubeconfig with a cluster administrator's rights.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder().join("kubeconfig")
    }

    /// The folder with each process's log. It is removed when the control plane is dropped.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub async fn client(&self) -> Result<Client> {
        davit_cluster::connect(Some(&self.kubeconfig())).await.map_err(|error| anyhow!(error))
    }

    /// Applies the definitions, and waits until their kinds are served.
    pub async fn install_crds(&mut self, crds: &[Value]) -> Result<()> {
        let kind = GroupVersionKind::gvk("apiextensions.k8s.io", "v1", "CustomResourceDefinition");
        let api: Api<DynamicObject> = Api::all_with(self.client().await?, &ApiResource::from_gvk(&kind));
        let text = |crd: &Value, pointer| crd.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        for crd in crds {
            api.patch(&text(crd, "/metadata/name"), &PatchParams::apply("davit-dev").force(), &Patch::Apply(crd))
                .await?;
        }
        for crd in crds {
            let [group, version, plural] =
                ["/spec/group", "/spec/versions/0/name", "/spec/names/plural"].map(|pointer| text(crd, pointer));
            self.await_path(&format!("/apis/{group}/{version}"), |served| served.contains(&format!("\"{plural}\"")))
                .await?;
        }
        Ok(())
    }

    /// Fails if one of the processes has exited. The error quotes the end of that process's log.
    pub fn check(&mut self) -> Result<()> {
        for (name, process) in &mut self.processes {
            if let Some(status) = process.exit_status()? {
                let log = fs::read_to_string(self.folder.path().join(format!("{name}.log")))?;
                let lines: Vec<_> = log.lines().collect();
                bail!("{name} ended with {status}:\n{}", lines[lines.len().saturating_sub(10)..].join("\n"));
            }
        }
        Ok(())
    }

    fn spawn(&mut self, program: &'static str, arguments: &[&str]) -> Result<()> {
        let log = File::create(self.folder().join(format!("{program}.log")))?;
        let output = log.try_clone()?;
        let process = Process::spawn(find_program(program)?, |command| {
            command.args(arguments).current_dir(self.folder()).stdout(output).stderr(log)
        })?;
        self.processes.insert(0, (program, process));
        Ok(())
    }

    fn write_credentials(&self) -> Result<()> {
        let certified =
            rcgen::generate_simple_self_signed([Ipv4Addr::LOCALHOST, SERVICE_ADDRESS].map(|ip| ip.to_string()))?;
        let mut token = [0; 16];
        getrandom::fill(&mut token)?;
        let token = hex::encode(token);
        let cluster = json!({"server": format!("https://127.0.0.1:{}", self.port), "certificate-authority-data": BASE64_STANDARD.encode(certified.cert.pem())});
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "davit-dev",
            "contexts": [{"name": "davit-dev", "context": {"cluster": "davit-dev", "user": "admin"}}],
            "clusters": [{"name": "davit-dev", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": token}}],
        });
        let files = [
            ("server.crt", certified.cert.pem()),
            ("server.key", certified.signing_key.serialize_pem()),
            ("tokens.csv", format!("{token},admin,admin,system:masters\n")),
            ("kubeconfig", kubeconfig.to_string()),
        ];
        Ok(files.into_iter().try_for_each(|(name, contents)| fs::write(self.folder().join(name), contents))?)
    }

    async fn await_path(&mut self, path: &str, is_ready: impl Fn(&str) -> bool) -> Result<()> {
        let (client, started) = (self.client().await?, Instant::now());
        loop {
            self.check()?;
            match client.request_text(http::Request::get(path).body(Vec::new())?).await {
                Ok(body) if is_ready(&body) => return Ok(()),
                last if started.elapsed() > START_TIMEOUT => {
                    bail!("{path} on the API server was not ready within {START_TIMEOUT:?}: {last:?}")
                }
                _ => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    }
}
