//! The HTTP routes of the discovery registry.

use davit_sdk::{
    ErrorKind, Metadata, Result, Stored, cache, cluster,
    http::{self, Request, Response},
    runtime::{self, Level},
};
use metal_api::Server;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::json;

use super::{Contents, LABEL, Registration, Report, boot_state, servers_with};
use crate::settings::Settings;

/// Anybody may post, and every registration takes room in etcd. Beyond this many, only the UUIDs of known Servers are
/// accepted, so unknown senders cannot crowd them out.
const MAX_OPEN_REGISTRATIONS: u32 = 256;
const MAX_UUID_BYTES: usize = 128;
/// The limit on the part of a report that reaches the Server, whose annotations may take 256 KiB together.
const MAX_INTERFACES_BYTES: usize = 96 << 10;

#[derive(Deserialize)]
struct Post {
    #[serde(rename = "systemUUID", default)]
    system_uuid: String,
    data: Option<Report>,
}

pub fn serve(request: &Request) -> Response {
    runtime::settings().and_then(|settings: Settings| route(request, &settings.manager_namespace)).unwrap_or_else(
        |error| {
            runtime::log(Level::Warn, &format!("the registry could not answer: {error}"));
            http::text(503, "the registry is unavailable; try again")
        },
    )
}

fn route(request: &Request, namespace: &str) -> Result<Response> {
    let path = http::path(request);
    let find = |uuid| {
        cache::get::<Registration>(
            Some(namespace),
            &Registration::name_for(&percent_decode_str(uuid).decode_utf8_lossy()),
        )
    };
    let unknown = || http::text(404, "no such registration");
    Ok(match (request.method.as_str(), path.strip_prefix("/systems/"), path.strip_prefix("/delete/")) {
        ("POST", ..) if path == "/register" => register(&request.body, namespace)?,
        ("POST", ..) if path == "/bootstate" => boot_state::receive(&request.body)?,
        ("GET", Some(uuid), _) => find(uuid)?.map_or_else(unknown, |found| http::json(200, &found.report())),
        ("DELETE", _, Some(uuid)) => {
            find(uuid)?.as_ref().map(Stored::delete).transpose()?.map_or_else(unknown, |()| http::empty(200))
        }
        (_, None, None) if !["/register", "/bootstate"].contains(&path) => http::text(404, "no such route"),
        _ => http::text(405, "the route does not take this method"),
    })
}

fn register(body: &[u8], namespace: &str) -> Result<Response> {
    let Post { system_uuid, data } = match serde_json::from_slice(body) {
        Ok(post) => post,
        Err(cause) => return Ok(http::text(400, &format!("malformed registration: {cause}"))),
    };
    if system_uuid.len() > MAX_UUID_BYTES {
        return Ok(http::text(
            400,
            &format!("malformed registration: systemUUID is longer than {MAX_UUID_BYTES} bytes"),
        ));
    }
    let (mut report, is_known) = (data.unwrap_or_default(), is_known(&system_uuid)?);
    let inventory = std::mem::take(&mut report.inventory);
    if json!(report).to_string().len().max(json!(report.interfaces()).to_string().len()) > MAX_INTERFACES_BYTES {
        let message = format!("the interfaces and their neighbours take more than {MAX_INTERFACES_BYTES} bytes");
        return Ok(http::text(413, &message));
    }
    // Unknown senders could otherwise fill etcd with inventories.
    report.inventory = if is_known { inventory } else { Default::default() };
    let report = json!(report).to_string();
    let name = Registration::name_for(&system_uuid);
    let data = Contents { system_uuid, report };
    let existing = match cache::get::<Registration>(Some(namespace), &name)? {
        None if !is_known && cache::search::<Registration>().count()? >= MAX_OPEN_REGISTRATIONS => {
            return Ok(http::text(429, "the registry is full of unknown machines"));
        }
        None => {
            let metadata =
                Metadata { labels: [(LABEL.into(), "true".into())].into(), ..Metadata::named(Some(namespace), &name) };
            match cluster::create(&Registration { metadata, data: data.clone() }) {
                // Another replica or request was quicker.
                Err(error) if error.kind == ErrorKind::Conflict => cluster::get(Some(namespace), &name)?,
                created => Some(created?),
            }
        }
        cached => cached,
    };
    existing.map(|mut registration| registration.update(|registration| registration.data = data)).transpose()?;
    Ok(http::empty(201))
}

fn is_known(system_uuid: &str) -> Result<bool> {
    // Only a few spellings of a Server's UUID count as known, or mixed case would allow endless registrations.
    let is_plain = system_uuid == system_uuid.to_lowercase() || system_uuid == system_uuid.to_uppercase();
    let spells = |server: &Stored<Server>| {
        let own = server.spec.system_uuid();
        own == system_uuid || (is_plain && metal_machine::uuid::same(own, system_uuid))
    };
    Ok(servers_with(system_uuid)?.iter().any(spells))
}
