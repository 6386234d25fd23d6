//! A fleet of copies of one discovered machine, for sizes that would take hours to discover.

use std::{
    convert::Infallible,
    net::{IpAddr, Ipv4Addr},
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use axum::body::Bytes;
use davit_sim::{Service, Vendor};
use davit_tests::firmware::made_by;
use http::{Method, Request, Response, StatusCode, header};
use http_body_util::Full;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use metal_machine::identity::Identity;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{io::AsyncWriteExt, net::TcpListener, process::Command};

use crate::arena::{Arena, LATENCY, bmc_address};

/// etcd takes at most this many operations in one transaction.
const BATCH: usize = 128;
const LOGIN: &str = "Basic Zm9vOmJhcg==";

/// The objects of the machine `m0`, which is the copy with the number 0.
pub struct Original {
    objects: [(&'static str, String); 2],
    identity: Identity,
    /// The texts whose last characters differ from copy to copy.
    identifiers: Vec<String>,
}

impl Original {
    pub fn new(bmc: Value, server: Value) -> Self {
        let identity = server["metadata"]["annotations"]["davit.dev/machine"].as_str().unwrap();
        let identity: Identity = serde_json::from_str(identity).unwrap();
        let uids = [&bmc, &server].map(|object| object["metadata"]["uid"].as_str().map(String::from));
        let own = [&identity.uuid, &identity.bmc_uuid, &identity.serial].map(Clone::clone);
        let identifiers = uids.into_iter().chain(own).map(Option::unwrap).collect();
        let objects = [("bmcs", bmc), ("servers", server)].map(|(plural, mut object)| {
            object["metadata"].as_object_mut().unwrap().remove("resourceVersion");
            (plural, object.to_string())
        });
        Self { objects, identity, identifiers }
    }

    /// Rewrites a text about the original for the copy with this number.
    fn rewrite(&self, text: &str, number: u32) -> String {
        let with_number = |original: &str| format!("{}{number:06x}", &original[..original.len() - 6]);
        let with_colons = |mac: &str| Vec::from_iter((0..6).map(|pair| &mac[2 * pair..][..2])).join(":");
        let mac = self.identity.bmc_mac.as_deref().unwrap();
        let others = [
            (mac.into(), with_number(mac)),
            (with_colons(mac), with_colons(&with_number(mac))),
            (bmc_address(0).ip().to_string(), bmc_address(number).ip().to_string()),
            ("\"m0".into(), format!("\"m{number}")),
        ];
        let pairs = self.identifiers.iter().map(|it| (it.clone(), with_number(it))).chain(others);
        pairs.fold(text.into(), |text, (from, to)| text.replace(&from, &to))
    }

    /// Stores copies straight in etcd, since their records must name their own UIDs.
    pub async fn store_copies(&self, arena: &Arena, count: u32) {
        let put = |(plural, text): &(&str, String), number| {
            let identity = self.rewrite(&serde_json::to_string(&self.identity).unwrap(), number);
            let fingerprint = serde_json::from_str::<Identity>(&identity).unwrap().fingerprint();
            let text = self.rewrite(text, number).replace(&self.identity.fingerprint(), &fingerprint);
            let name = if *plural == "bmcs" { format!("m{number}") } else { format!("m{number}-system-0") };
            format!("put /registry/metal.ironcore.dev/{plural}/{name} {text:?}\n")
        };
        for numbers in Vec::from_iter(1..count).chunks(BATCH / self.objects.len()) {
            let puts = numbers.iter().flat_map(|number| self.objects.iter().map(|object| put(object, *number)));
            let mut etcdctl = Command::new("etcdctl");
            etcdctl
                .args(["--endpoints=unix://etcd:0", "--command-timeout=2m", "txn"])
                .current_dir(arena.plane.folder());
            let mut etcdctl = etcdctl.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
            let transaction = format!("\n{}\n\n", String::from_iter(puts));
            etcdctl.stdin.take().unwrap().write_all(transaction.as_bytes()).await.unwrap();
            assert!(etcdctl.wait().await.unwrap().success());
        }
    }

    /// Answers for the BMCs of all copies from one simulated BMC, on every address of the benchmark's own network
    /// namespace. They can only be read.
    pub async fn serve(self: Arc<Self>) {
        let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, bmc_address(0).port())).await.unwrap();
        let service = Arc::new(Mutex::new(Service::new(made_by(Vendor::Dell))));
        loop {
            let (stream, _) = listener.accept().await.unwrap();
            let IpAddr::V4(address) = stream.local_addr().unwrap().ip() else { unreachable!("it listens on IPv4") };
            let number = address.to_bits() - bmc_address(0).ip().to_bits();
            let (original, service) = (self.clone(), service.clone());
            let answer = service_fn(move |request: Request<_>| {
                let reply = original.reply(&mut service.lock(), request.map(|_| Bytes::new()), number);
                async move {
                    tokio::time::sleep(LATENCY).await;
                    Ok::<_, Infallible>(reply.map(Full::new))
                }
            });
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), answer));
        }
    }

    fn reply(&self, service: &mut Service, mut request: Request<Bytes>, number: u32) -> Response<Bytes> {
        let (path, reply) = (request.uri().path().to_owned(), Response::builder());
        // One BMC has too few sessions for a fleet.
        let reply = match *request.method() {
            Method::POST if path.ends_with("/Sessions") => {
                reply.status(StatusCode::CREATED).header("x-auth-token", "copy").header("location", path + "/1")
            }
            Method::DELETE if path.contains("/Sessions/") => reply.status(StatusCode::NO_CONTENT),
            Method::GET => {
                request.headers_mut().remove("x-auth-token");
                request.headers_mut().insert(header::AUTHORIZATION, LOGIN.parse().unwrap());
                let mut reply = service.handle(request, Duration::ZERO);
                reply.headers_mut().remove(header::CONTENT_LENGTH);
                let rewrite = |body: &Bytes| self.rewrite(str::from_utf8(body).unwrap(), number).into();
                return reply.map(|body| if number == 0 { body } else { rewrite(&body) });
            }
            _ => reply.status(StatusCode::METHOD_NOT_ALLOWED),
        };
        reply.body(Bytes::new()).unwrap()
    }
}
