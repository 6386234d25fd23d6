//! Runs two operator replicas, and stands in for their kubelet and their Service.

use std::path::{Path, PathBuf};

use davit_dev::{Scratch, free_port};
use rustix::process::Signal;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;

use crate::link::Link;
use crate::{Api, Operator, precompile};

const FLAGS: &str = "run --leader-elect --probe-os-image=os --probe-image=probe --enforce-first-boot \
    --health-probe-bind-address=0 --metrics-bind-address=0 --bmc-networks=127.0.0.0/8 --power-polling-interval=500ms \
    --power-polling-timeout=20s --server-resync-interval=20s --discovery-timeout=90s --firmware-polling-interval=500ms \
    --bmc-reset-delay=1s --firmware-update-timeout=45s";
const ELECTED: &str = "became the leader";

pub struct Replicas {
    operators: Vec<Operator>,
    pub links: Vec<Link>,
    commands: Vec<Vec<String>>,
    davit: PathBuf,
    folder: Scratch,
    registry: String,
    /// The number of leadership terms of replicas that have exited.
    past_terms: usize,
    /// How often a replica was killed or frozen, and so had no chance to log out of its BMC sessions.
    pub kills: usize,
    _service: AbortOnDropHandle<()>,
}

impl Replicas {
    pub async fn start(davit: &Path, api: &Api) -> Self {
        let (folder, service) = (Scratch::new().unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let (registry, ports) =
            (format!("http://{}", service.local_addr().unwrap()), [(); 2].map(|()| free_port().unwrap()));
        let (mut links, mut commands) = (Vec::new(), Vec::new());
        for port in ports {
            let (link, kubeconfig) =
                (Link::open(api.0.clone()).await, folder.path().join(format!("{port}.kubeconfig")));
            let config = json!({
                "current-context": "link",
                "contexts": [{"name": "link", "context": {"cluster": "link"}}],
                "clusters": [{"name": "link", "cluster": {"server": format!("http://{}", link.address)}}],
            });
            std::fs::write(&kubeconfig, config.to_string()).unwrap();
            let own = [
                format!("--kubeconfig={}", kubeconfig.display()),
                format!("--plugin-dir={}", folder.path().display()),
                format!("--registry-url={registry}"),
                format!("--registry-bind-address=127.0.0.1:{port}"),
            ];
            commands.push(Vec::from_iter(FLAGS.split_whitespace().map(String::from).chain(own)));
            links.push(link);
        }
        precompile(davit);
        let operators = commands.iter().map(|command| Operator::start(davit, command)).collect();
        let _service = AbortOnDropHandle::new(tokio::spawn(balance(service, ports)));
        Self { operators, links, commands, davit: davit.into(), folder, registry, past_terms: 0, kills: 0, _service }
    }

    pub fn registry_url(&self) -> String {
        self.registry.clone()
    }

    pub fn plugin_dir(&self) -> &Path {
        self.folder.path()
    }

    /// Returns the leader's index, or `None` if there is no leader or a deposed leader has yet to exit.
    pub fn leader(&self) -> Option<usize> {
        let elected = Vec::from_iter((0..2).filter(|index| self.operators[*index].text().contains(ELECTED)));
        if let [only] = elected[..] { Some(only) } else { None }
    }

    /// How many leaders there have been.
    pub fn term(&self) -> usize {
        self.past_terms + self.operators.iter().filter(|operator| operator.text().contains(ELECTED)).count()
    }

    pub fn signal(&mut self, index: usize, signal: Signal) {
        // A freeze counts as a kill: a replica that is frozen past its term never handles the replies to its logins.
        self.kills += usize::from([Signal::KILL, Signal::STOP].contains(&signal));
        self.operators[index].process.signal(signal).unwrap();
    }

    pub fn restart_ended(&mut self) {
        for (operator, command) in self.operators.iter_mut().zip(&self.commands) {
            if let Some(status) = operator.process.exit_status().unwrap() {
                let log = operator.text();
                assert!(
                    status.code().is_none_or(|code| code == 0 || log.contains("lost the Lease")),
                    "a replica ended with {status}"
                );
                assert!(
                    !log.contains("panicked") && !log.contains("plugin stopped"),
                    "a replica or a plugin has crashed"
                );
                self.past_terms += usize::from(log.contains(ELECTED));
                *operator = Operator::start(&self.davit, command);
            }
        }
    }

    /// Stops both replicas, the standby first so that it does not take over.
    pub async fn stop(&mut self) {
        let leader = self.leader().unwrap_or_default();
        for index in [1 - leader, leader] {
            self.operators[index].process.terminate().await.unwrap();
            assert!(!self.operators[index].text().contains("plugin stopped"), "a plugin has crashed");
        }
    }
}

async fn balance(service: TcpListener, mut ports: [u16; 2]) {
    while let Ok((mut client, _)) = service.accept().await {
        ports.reverse();
        tokio::spawn(async move {
            let addresses = ports.map(|port| std::net::SocketAddr::from(([127, 0, 0, 1], port)));
            tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(&addresses[..]).await?).await
        });
    }
}
