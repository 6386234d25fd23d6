//! Parses `--mac-prefixes-file`, which says which MAC prefixes are BMCs and how to log in to them.

use metal_api::{ConsoleProtocol, Protocol, mac_digits};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    mac_prefixes: Option<Vec<Entry>>,
    /// Unknown keys, kept only to tell a misspelled `macPrefixes` from an empty file.
    #[serde(flatten)]
    others: std::collections::BTreeMap<String, serde::de::IgnoredAny>,
}

/// One entry of `macPrefixes`. Text fields take bare numbers as they are written, so `0023` keeps its zeros.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub mac_prefix: String,
    #[serde(default)]
    r#type: String,
    #[serde(default)]
    protocol: String,
    protocol_scheme: Option<String>,
    #[serde(default)]
    port: u16,
    default_credentials: Option<Vec<Login>>,
    console: Option<Console>,
}

#[derive(Deserialize)]
pub struct Login {
    pub username: String,
    pub password: String,
}

#[derive(Deserialize)]
struct Console {
    #[serde(default)]
    r#type: String,
    #[serde(default)]
    port: u16,
}

pub fn parse(text: &str) -> Result<Vec<Entry>, String> {
    // Parse errors must not quote the file, which contains passwords.
    let options = serde_saphyr::options! { with_snippet: false };
    let documents = serde_saphyr::from_str_multiple_with_options::<Option<File>, Vec<_>>(text, options);
    let explain = |error: serde_saphyr::Error| match text.lines().position(|line| line.contains(":\u{a0}")) {
        Some(line) => format!("line {} has a no-break space after a colon; type a plain one", line + 1),
        None => error.render_with_formatter(&serde_saphyr::UserMessageFormatter),
    };
    let mut entries = Vec::new();
    for File { mac_prefixes, others } in
        documents.map_err(|error| format!("mac-prefixes-file: {}", explain(error)))?.into_iter().flatten()
    {
        if let (None, Some(key)) = (&mac_prefixes, others.keys().next()) {
            return Err(format!("mac-prefixes-file: expected the list macPrefixes, and found {key:?}"));
        }
        entries.extend(mac_prefixes.into_iter().flatten());
    }
    for (number, entry) in (1..).zip(&entries) {
        let digits = mac_digits(&entry.mac_prefix);
        if digits.len() > 12 || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(format!(
                "mac-prefixes-file: entry {number}: {:?} is not the start of a MAC address",
                entry.mac_prefix
            ));
        }
    }
    Ok(entries)
}

/// The last BMC entry whose prefix starts the address, or why there is none.
pub fn find<'a>(entries: &'a [Entry], mac: &str) -> Result<&'a Entry, String> {
    let digits = mac_digits(mac);
    let matching = || entries.iter().rev().filter(|entry| digits.starts_with(&mac_digits(&entry.mac_prefix)));
    matching().find(|entry| entry.r#type == "bmc").ok_or_else(|| {
        let other = matching().next().map(|it| format!("; that for {} has the type {:?}", it.mac_prefix, it.r#type));
        format!("no entry of type bmc in --mac-prefixes-file matches its MAC address{}", other.unwrap_or_default())
    })
}

impl Entry {
    pub fn login(&self) -> Option<&Login> {
        self.default_credentials.as_ref()?.first()
    }

    pub fn protocol(&self) -> Protocol {
        let scheme = self.protocol_scheme.clone().filter(|scheme| !scheme.is_empty());
        Protocol { name: self.protocol.as_str().into(), port: self.port.into(), scheme }
    }

    pub fn console(&self) -> Option<ConsoleProtocol> {
        let console = self.console.as_ref().filter(|console| !console.r#type.is_empty())?;
        Some(ConsoleProtocol { name: console.r#type.clone(), port: console.port.into() })
    }
}
