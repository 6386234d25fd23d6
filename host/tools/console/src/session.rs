//! The running console: keys go to the BMC, and its output to the screen.

use std::future::pending;

use anyhow::{Context, Result, bail};
use russh::{ChannelMsg, ChannelReadHalf, ChannelWriteHalf, Disconnect, client::Msg};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    signal::unix::{SignalKind, signal},
};

use crate::{
    login::Connection,
    terminal::{Escape, Size, Terminal},
};

const CONNECTION_LOST: &str = "the connection to the BMC was lost";

pub struct Session {
    connection: Connection,
    from_bmc: ChannelReadHalf,
    to_bmc: ChannelWriteHalf<Msg>,
    /// Output that arrived before the BMC had confirmed the terminal and the command.
    early_output: Vec<u8>,
}

impl Session {
    pub async fn open(connection: Connection, number: u32, size: Size) -> Result<Self> {
        let (from_bmc, to_bmc) = connection.channel_open_session().await?.split();
        let mut session = Self { connection, from_bmc, to_bmc, early_output: Vec::new() };
        session.to_bmc.request_pty(true, "xterm", size.columns, size.rows, 0, 0, &[]).await?;
        session.await_confirmation("a terminal").await?;
        let command = format!("console {number}");
        session.to_bmc.exec(true, command.as_str()).await?;
        session.await_confirmation(&format!("the command {command:?}")).await?;
        Ok(session)
    }

    async fn await_confirmation(&mut self, request: &str) -> Result<()> {
        loop {
            match self.from_bmc.wait().await.context(CONNECTION_LOST)? {
                ChannelMsg::Success => return Ok(()),
                ChannelMsg::Failure | ChannelMsg::Close => bail!("the BMC refused {request}"),
                ChannelMsg::Data { data } | ChannelMsg::ExtendedData { data, .. } => self.early_output.extend(data),
                _ => {}
            }
        }
    }

    /// Relays keys and output until the BMC ends the console or the user leaves it.
    pub async fn relay(
        mut self,
        keyboard: impl AsyncRead + Unpin,
        mut screen: impl AsyncWrite + Unpin,
        terminal: Option<&Terminal>,
    ) -> Result<()> {
        show(&mut screen, &self.early_output).await?;
        let ended = tokio::select! {
            ended = receive(&mut self.from_bmc, screen) => ended,
            left = send_keys(&self.to_bmc, keyboard, terminal.map(|_| Escape::default())) => left,
            failure = send_sizes(&self.to_bmc, terminal) => failure,
        };
        // Disconnect explicitly, because a BMC allows few sessions. An error means that the session is gone already.
        self.connection.disconnect(Disconnect::ByApplication, "", "").await.ok();
        ended
    }
}

async fn receive(from_bmc: &mut ChannelReadHalf, mut screen: impl AsyncWrite + Unpin) -> Result<()> {
    let mut outcome = None;
    while let Some(message) = from_bmc.wait().await {
        match message {
            ChannelMsg::Data { data } | ChannelMsg::ExtendedData { data, .. } => show(&mut screen, &data).await?,
            ChannelMsg::ExitStatus { exit_status: 0 } => outcome = Some(Ok(())),
            ChannelMsg::ExitStatus { exit_status } => outcome = Some(Err(format!("status {exit_status}"))),
            ChannelMsg::ExitSignal { signal_name, .. } => outcome = Some(Err(format!("signal {signal_name:?}"))),
            // Not every BMC reports an exit status, so a close without one counts as success.
            ChannelMsg::Eof | ChannelMsg::Close => outcome = outcome.or(Some(Ok(()))),
            _ => {}
        }
    }
    outcome.context(CONNECTION_LOST)?.or_else(|end| bail!("the BMC's console command ended with {end}"))
}

async fn show(screen: &mut (impl AsyncWrite + Unpin), output: &[u8]) -> Result<()> {
    screen.write_all(output).await.and(screen.flush().await).context("cannot write the console's output")
}

/// Sends the user's keys to the BMC, and returns when the user leaves. It does not return when the input or the channel
/// ends, because output may still be coming.
async fn send_keys(
    to_bmc: &ChannelWriteHalf<Msg>,
    mut keyboard: impl AsyncRead + Unpin,
    mut escape: Option<Escape>,
) -> Result<()> {
    let mut buffer = [0; 4096];
    while let count @ 1.. = keyboard.read(&mut buffer).await.context("cannot read the input")? {
        let typed = &buffer[..count];
        let Some(keys) = escape.as_mut().map_or_else(|| Some(typed.to_vec()), |escape| escape.filter(typed)) else {
            return Ok(());
        };
        if to_bmc.data_bytes(keys).await.is_err() {
            break;
        }
    }
    to_bmc.eof().await.ok();
    pending().await
}

async fn send_sizes(to_bmc: &ChannelWriteHalf<Msg>, terminal: Option<&Terminal>) -> Result<()> {
    if let Some(terminal) = terminal {
        let mut resized = signal(SignalKind::window_change())?;
        // The size is also sent at the start, in case the window changed during the login.
        while let Size { columns, rows } = terminal.size()
            && to_bmc.window_change(columns, rows, 0, 0).await.is_ok()
        {
            resized.recv().await;
        }
    }
    pending().await
}
