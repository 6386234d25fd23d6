//! Clients that hold on to a listener's connections and memory for as long as they are allowed to.

use std::{io, sync::Arc, time::Duration};

use rustls::{ClientConfig, RootCertStore, pki_types::CertificateDer};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    time::{sleep, timeout},
};
use tokio_rustls::TlsConnector;

/// How long a client that does not read stays connected.
const DEAF_FOR: Duration = Duration::from_secs(30);
/// The longest pause before a client connects again. Without one the run would measure only handshakes.
const MAX_PAUSE_MILLIS: u64 = 10_000;
static FILLER: [u8; 64 << 10] = [b' '; 64 << 10];

#[derive(Clone)]
pub struct Listener {
    pub address: String,
    pub protocol: Protocol,
}

#[derive(Clone)]
pub enum Protocol {
    /// The path that takes a body, the largest body that it takes, and how to speak TLS to it.
    Http(&'static str, usize, Option<TlsConnector>),
    Dns,
}

pub fn trusting(certificate: CertificateDer<'static>) -> TlsConnector {
    let mut roots = RootCertStore::empty();
    roots.add(certificate).unwrap();
    #[expect(deprecated, reason = "the project uses ring, which lacks post-quantum key exchange")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    Arc::new(config.with_root_certificates(roots).with_no_client_auth()).into()
}

/// Connects again and again, until it is aborted. `number` picks the client's manner.
pub async fn pester(Listener { address, protocol }: Listener, number: u64) {
    let mut random = fastrand::Rng::with_seed(number);
    loop {
        let visit = async {
            let mut stream = TcpStream::connect(&address).await?;
            match &protocol {
                Protocol::Http(path, most, None) => stall(stream, path, *most, number).await,
                Protocol::Http(path, most, Some(tls)) => {
                    stall(tls.connect("127.0.0.1".try_into().unwrap(), stream).await?, path, *most, number).await
                }
                Protocol::Dns => {
                    stream.write_all(&[&[0xff, 0xff], &FILLER[2..]].concat()).await?;
                    stream.read_u8().await.map(drop)
                }
            }
        };
        timeout(2 * DEAF_FOR, visit).await.ok();
        sleep(Duration::from_millis(random.u64(..MAX_PAUSE_MILLIS))).await;
    }
}

/// Stops just short of the largest header or the largest body, or never reads its responses.
async fn stall(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    path: &str,
    most: usize,
    number: u64,
) -> io::Result<()> {
    match number % 3 {
        0 => stream.write_all(&[b"GET / HTTP/1.1\r\nx: x", &FILLER[..30_000]].concat()).await?,
        1 => {
            stream.write_all(format!("POST {path} HTTP/1.1\r\ncontent-length: {most}\r\n\r\n").as_bytes()).await?;
            for sent in (1..most).step_by(FILLER.len()) {
                stream.write_all(&FILLER[..FILLER.len().min(most - sent)]).await?;
            }
        }
        _ => {
            stream.write_all(format!("GET {path} HTTP/1.1\r\n\r\n").repeat(3).as_bytes()).await?;
            sleep(DEAF_FOR).await;
            return Ok(());
        }
    }
    stream.read_u8().await.map(drop)
}
