//! Tests of `davit console`.

use std::{
    fs::{self, File},
    future::pending,
    io::{self, Write},
    os::fd::OwnedFd,
};

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use davit_console::{self as console, Access, Args};
use davit_dev::metal_crds;
use davit_tests::ssh_server::{Login, PASSWORD, SshServer, host_key};
use rustix::{
    process::{Signal, getpid, kill_process},
    pty::{self, OpenptFlags},
    termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize},
};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::oneshot;

use crate::support::{Cluster, assert_fails, parse, soon};

/// Runs all console checks as one test, so that they share an API server.
#[tokio::test]
async fn console() {
    let cluster = Cluster::start(&metal_crds()).await;
    let login = json!({
        "data": {"password": BASE64_STANDARD.encode(PASSWORD)},
        "stringData": {"username": "admin", "password": "overridden"},
    });
    cluster.create("BMCSecret login", login).await;
    cluster.create("Server local", json!({"spec": {"uuid": "", "bmc": inline("127.0.0.1", "login")}})).await;

    resolves_every_form_of_access(&cluster).await;
    names_what_is_missing(&cluster).await;
    logs_in_either_way(&cluster).await;
    sends_no_password_to_a_stranger(&cluster).await;
    explains_a_refusal(&cluster).await;
    borrows_the_terminal(&cluster).await;
}

fn inline(address: &str, secret: &str) -> Value {
    json!({"address": address, "protocol": {"name": "Redfish", "port": 443}, "bmcSecretRef": {"name": secret}})
}

/// Creates a BMC and its Server, both called `name`.
async fn add_machine(cluster: &Cluster, name: &str, mut spec: Value) {
    spec["protocol"] = json!({"name": "Redfish", "port": 443});
    spec["bmcSecretRef"] = json!({"name": "login"});
    cluster.create(&format!("BMC {name}"), json!({"spec": spec})).await;
    cluster.create(&format!("Server {name}"), json!({"spec": {"uuid": "", "bmcRef": {"name": name}}})).await;
}

async fn resolves_every_form_of_access(cluster: &Cluster) {
    let console = |name, port| json!({"name": name, "port": port});
    cluster.create("Endpoint rack", json!({"spec": {"ip": "127.0.0.2"}})).await;
    add_machine(cluster, "endpoint", json!({"endpointRef": {"name": "rack"}, "consoleProtocol": console("SSH", 2200)}))
        .await;
    add_machine(
        cluster,
        "lenovo",
        json!({"access": {"ip": "127.0.0.3"}, "consoleProtocol": console("SSHLenovo", 2201)}),
    )
    .await;
    add_machine(cluster, "ipmi", json!({"access": {"ip": "127.0.0.4"}, "consoleProtocol": console("IPMI", 623)})).await;
    let both = json!({"uuid": "", "bmcRef": {"name": "endpoint"}, "bmc": inline("[::1]", "login")});
    cluster.create("Server both", json!({"spec": both})).await;
    for (server, port, address) in [
        ("endpoint", None, "127.0.0.2 port 2200"),
        ("endpoint", Some(2222), "127.0.0.2 port 2222"),
        ("lenovo", None, "127.0.0.3 port 2201"),
        ("ipmi", None, "127.0.0.4 port 22"),
        ("both", None, "::1 port 22"),
    ] {
        let access = Access::resolve(&cluster.client, server, port).await.unwrap();
        assert_eq!((&*access.to_string(), &*access.username, &*access.password), (address, "admin", PASSWORD));
    }
}

async fn names_what_is_missing(cluster: &Cluster) {
    cluster.create("Server bare", json!({"spec": {"uuid": ""}})).await;
    cluster.create("BMCSecret half", json!({"stringData": {"username": "admin"}})).await;
    cluster.create("Server half", json!({"spec": {"uuid": "", "bmc": inline("127.0.0.1", "half")}})).await;
    cluster.create("Server odd", json!({"spec": {"uuid": "", "bmcRef": {"name": "../\x1b[2J"}}})).await;
    add_machine(cluster, "orphan", json!({"endpointRef": {"name": "gone"}})).await;
    add_machine(cluster, "blank", json!({"access": {}})).await;
    add_machine(cluster, "port", json!({"access": {}, "consoleProtocol": {"name": "SSH", "port": 70000}})).await;
    for (server, cause) in [
        ("nobody", r#"Server "nobody" does not exist"#),
        ("bare", "has neither spec.bmc nor spec.bmcRef"),
        ("half", r#"BMCSecret "half" has no password"#),
        ("odd", r#"BMC "../\u{1b}[2J" is not a valid name"#),
        ("orphan", r#"Endpoint "gone" does not exist"#),
        ("blank", "has no address"),
        ("port", "invalid console port 70000"),
    ] {
        assert_fails(Access::resolve(&cluster.client, server, None).await, cause);
    }
}

/// The Server `local`, with an SSH service and a known_hosts file that has its key.
struct Desk<'a> {
    cluster: &'a Cluster,
    bmc: SshServer,
    home: TempDir,
}

impl<'a> Desk<'a> {
    async fn new(cluster: &'a Cluster, login: Login) -> Self {
        let desk = Self { cluster, bmc: SshServer::start(login).await, home: TempDir::new().unwrap() };
        desk.record_key(1);
        desk
    }

    fn record_key(&self, seed: u8) {
        let key = host_key(seed).public_key().to_openssh().unwrap();
        fs::write(self.home.path().join("known_hosts"), format!("[127.0.0.1]:{} {key}\n", self.bmc.port)).unwrap();
    }

    fn args(&self, line: &str) -> Args {
        let (kubeconfig, port, home) = (self.cluster.kubeconfig(), self.bmc.port, self.home.path().display());
        parse(&format!("{line} --kubeconfig {kubeconfig} --ssh-port {port} --known-hosts-file {home}/known_hosts"))
    }

    /// Runs the console with `keys` piped to its input, and returns what it printed.
    async fn pipe(&self, line: &str, keys: &str) -> Result<String> {
        let (input, mut writer) = io::pipe()?;
        writer.write_all(keys.as_bytes())?;
        drop(writer);
        let mut screen = Vec::new();
        soon(console::run_on(self.args(line), OwnedFd::from(input).into(), &mut screen, pending())).await?;
        Ok(String::from_utf8(screen)?)
    }
}

async fn logs_in_either_way(cluster: &Cluster) {
    for (login, line, command) in
        [(Login::Password, "local", "console 1"), (Login::Interactive, "local --serial-console-number 2", "console 2")]
    {
        let mut desk = Desk::new(cluster, login).await;
        assert_eq!(desk.pipe(line, "~.q").await.unwrap(), "~.q", "a pipe has no escape");
        assert_eq!(desk.bmc.events(), ["login admin", "xterm 80x24", command, "keys ~.q"]);
    }
}

async fn sends_no_password_to_a_stranger(cluster: &Cluster) {
    let mut desk = Desk::new(cluster, Login::Password).await;
    desk.record_key(2);
    assert_fails(desk.pipe("local", "q").await, "its host key has changed to ssh-ed25519 SHA256:");
    fs::remove_file(desk.home.path().join("known_hosts")).unwrap();
    assert_fails(desk.pipe("local --skip-host-key-validation=false", "q").await, "is unknown");
    assert_eq!(desk.bmc.events(), [""; 0]);
    assert_eq!(desk.pipe("local --skip-host-key-validation", "q").await.unwrap(), "q");
}

async fn explains_a_refusal(cluster: &Cluster) {
    cluster.create("BMCSecret stale", json!({"stringData": {"username": "admin", "password": "0utdated"}})).await;
    cluster.create("Server stale", json!({"spec": {"uuid": "", "bmc": inline("127.0.0.1", "stale")}})).await;
    for (login, line, cause) in [
        (Login::Password, "stale", r#"refused the password of "admin""#),
        (Login::Interactive, "stale", r#"refused the password of "admin""#),
        (Login::Expired, "local", r#"asks for more than the password: "\u{1b}[2JNew password:""#),
        (Login::Password, "local --serial-console-number 9", r#"refused the command "console 9""#),
    ] {
        let mut desk = Desk::new(cluster, login).await;
        let message = assert_fails(desk.pipe(line, "q").await, cause);
        assert!(!message.contains(PASSWORD) && !message.contains("0utdated"), "{message}");
        assert_eq!(desk.bmc.events().iter().filter(|event| event.starts_with("login")).count(), 1);
    }
}

/// Opens a pseudo-terminal, and returns the user's end and the program's end.
fn open_terminal() -> (File, File) {
    let user = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::unlockpt(&user).unwrap();
    let program = pty::ioctl_tiocgptpeer(&user, OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC);
    (user.into(), program.unwrap().into())
}

async fn borrows_the_terminal(cluster: &Cluster) {
    for (last_keys, failure) in [
        (Some("q"), None),
        (Some("\r~."), None),
        (Some("!"), Some("ended with status 3")),
        (Some("#"), Some("the connection to the BMC was lost")),
        (None, None),
    ] {
        let mut desk = Desk::new(cluster, Login::Password).await;
        let (user, program) = open_terminal();
        let resize =
            |ws_col, ws_row| tcsetwinsize(&user, Winsize { ws_col, ws_row, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let modes = || tcgetattr(&user).unwrap().local_modes;
        let original = modes();
        resize(132, 43);
        let (stop, stopped) = oneshot::channel();
        let keyboard = program.try_clone().unwrap();
        let command =
            console::run_on(desk.args("local"), keyboard, tokio::io::sink(), async { stopped.await.unwrap() });
        let (result, _stop) = tokio::join!(soon(command), async {
            desk.bmc.await_event("xterm 132x43").await;
            desk.bmc.await_event("size 132x43").await;
            assert!(!modes().intersects(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG));
            (&user).write_all(b"\x03").unwrap();
            desk.bmc.await_event(r"keys \x03").await;
            resize(100, 30);
            kill_process(getpid(), Signal::WINCH).unwrap();
            desk.bmc.await_event("size 100x30").await;
            match last_keys {
                Some(keys) => (&user).write_all(keys.as_bytes()).map(|()| Some(stop)).unwrap(),
                None => stop.send(()).map(|()| None).unwrap(),
            }
        });
        match failure {
            Some(cause) => drop(assert_fails(result, cause)),
            None => result.unwrap(),
        }
        assert_eq!(modes(), original, "after {last_keys:?}");
    }
}
