//! A fake BMC SSH service. Its console echoes, exits with status 0 on `q` and 3 on `!`, and crashes on `#`.

use std::sync::Arc;

use russh::{
    Channel, ChannelId, MethodKind, Pty,
    keys::{PrivateKey, ssh_key::private::Ed25519Keypair},
    server::{self, Auth, ChannelOpenHandle, Config, Handler, Msg, Response, Session},
};
use tokio::{net::TcpListener, sync::mpsc};

pub const PASSWORD: &str = "s3cret-Passw0rd";

pub fn host_key(seed: u8) -> PrivateKey {
    Ed25519Keypair::from_seed(&[seed; 32]).into()
}

#[derive(Clone, Copy)]
pub enum Login {
    Password,
    Interactive,
    /// The password has expired, so the server asks for a new one after the old one.
    Expired,
}

pub struct SshServer {
    pub port: u16,
    events: mpsc::UnboundedReceiver<String>,
}

impl SshServer {
    /// Starts a server whose host key is `host_key(1)`.
    pub async fn start(login: Login) -> Self {
        let method = if let Login::Password = login { MethodKind::Password } else { MethodKind::KeyboardInteractive };
        let config = Arc::new(Config {
            keys: vec![host_key(1)],
            methods: [method].as_slice().into(),
            auth_rejection_time: Default::default(),
            ..Config::default()
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let (sender, events) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                server::run_stream(config.clone(), socket, Visit { login, events: sender.clone() }).await.ok();
            }
        });
        Self { port, events }
    }

    /// Returns the requests that the server has received since the last call.
    pub fn events(&mut self) -> Vec<String> {
        std::iter::from_fn(|| self.events.try_recv().ok()).collect()
    }

    pub async fn await_event(&mut self, event: &str) {
        let arrival = async { while self.events.recv().await.unwrap() != event {} };
        tokio::time::timeout(crate::api::PATIENCE, arrival).await.unwrap();
    }
}

struct Visit {
    login: Login,
    events: mpsc::UnboundedSender<String>,
}

impl Visit {
    fn note(&self, event: String) {
        self.events.send(event).ok();
    }

    fn check(&self, user: &str, password: &[u8]) -> Auth {
        self.note(format!("login {user}"));
        match self.login {
            _ if password != PASSWORD.as_bytes() => Auth::reject(),
            Login::Expired => ask("\x1b[2JNew password:"),
            _ => Auth::Accept,
        }
    }
}

fn ask(prompt: &'static str) -> Auth {
    Auth::Partial { name: "".into(), instructions: "".into(), prompts: vec![(prompt.into(), false)].into() }
}

type Outcome<T = ()> = Result<T, russh::Error>;

impl Handler for Visit {
    type Error = russh::Error;

    async fn auth_password(&mut self, user: &str, password: &str) -> Outcome<Auth> {
        Ok(self.check(user, password.as_bytes()))
    }

    async fn auth_keyboard_interactive<'a>(
        &'a mut self,
        user: &str,
        _: &str,
        response: Option<Response<'a>>,
    ) -> Outcome<Auth> {
        Ok(response
            .and_then(|mut answers| answers.next())
            .map_or_else(|| ask("Password:"), |answer| self.check(user, &answer)))
    }

    async fn channel_open_session(&mut self, _: Channel<Msg>, reply: ChannelOpenHandle, _: &mut Session) -> Outcome {
        reply.accept().await;
        Ok(())
    }

    async fn pty_request(
        &mut self,
        channel: ChannelId,
        term: &str,
        columns: u32,
        rows: u32,
        _: u32,
        _: u32,
        _: &[(Pty, u32)],
        session: &mut Session,
    ) -> Outcome {
        self.note(format!("{term} {columns}x{rows}"));
        session.channel_success(channel)
    }

    async fn window_change_request(
        &mut self,
        _: ChannelId,
        columns: u32,
        rows: u32,
        _: u32,
        _: u32,
        _: &mut Session,
    ) -> Outcome {
        self.note(format!("size {columns}x{rows}"));
        Ok(())
    }

    async fn exec_request(&mut self, channel: ChannelId, command: &[u8], session: &mut Session) -> Outcome {
        self.note(String::from_utf8_lossy(command).into());
        match command {
            b"console 9" => session.channel_failure(channel),
            // A BMC that resets drops the connection.
            b"racreset" => Err(russh::Error::Disconnect),
            _ => session.channel_success(channel),
        }
    }

    async fn data(&mut self, channel: ChannelId, keys: &[u8], session: &mut Session) -> Outcome {
        self.note(format!("keys {}", keys.escape_ascii()));
        session.data(channel, keys.to_vec())?;
        match keys.last() {
            Some(b'q') => session.exit_status_request(channel, 0).and(session.close(channel)),
            Some(b'!') => session.exit_status_request(channel, 3).and(session.close(channel)),
            Some(b'#') => Err(russh::Error::Disconnect),
            _ => Ok(()),
        }
    }
}
