//! Checks the rows of a sheet, and makes the objects for each.

use std::{
    collections::{BTreeMap, HashMap},
    net::IpAddr,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_apiserver::NameRule;
use davit_contract::Resource;
use metal_api::{Bmc, BmcSecret, mac_digits};
use serde_json::{Value, json};

use super::{
    column::{Column, Meaning, hyphenated},
    sheet::Row,
};

/// This leaves room for `-system-0`, with which a Server's name must still fit into a label.
const MAX_NAME_BYTES: usize = 53;

/// One BMC. It has no `Debug`, since it holds a password.
#[derive(Default)]
pub struct Entry {
    pub row: usize,
    pub name: String,
    pub ip: String,
    pub port: u16,
    mac: Option<String>,
    scheme: Option<&'static str>,
    username: String,
    password: String,
    labels: BTreeMap<String, String>,
}

/// Returns the good rows, and a line for each problem with the others.
pub fn read_all(columns: &[Column], rows: &[Row]) -> (Vec<Entry>, Vec<String>) {
    let (mut entries, mut problems, mut first_rows) = (Vec::new(), Vec::new(), HashMap::new());
    let header = |meaning| columns.iter().find(|it| it.meaning == meaning).map(|it| &it.header);
    for row in rows {
        let entry = match Entry::read(columns, row) {
            Ok(entry) => entry,
            Err(found) => {
                problems.extend(found);
                continue;
            }
        };
        let unique = [
            (header(Meaning::Ip), "address", Some(format!("{} {}", entry.ip, entry.port))),
            (header(Meaning::Name), "name", Some(entry.name.clone())),
            (header(Meaning::Mac), "MAC address", entry.mac.clone()),
        ];
        for (header, what, value) in unique {
            let Some((header, value)) = header.zip(value) else { continue };
            let first = *first_rows.entry((what, value)).or_insert(row.number);
            if first != row.number {
                problems.push(format!("row {}, column {header}: row {first} has the same {what}", row.number));
            }
        }
        entries.push(entry);
    }
    (entries, problems)
}

impl Entry {
    fn read(columns: &[Column], Row { number, cells }: &Row) -> Result<Self, Vec<String>> {
        // Either way the cells may have slipped, and a part of a password would become a label.
        if cells.len() > columns.len() {
            return Err(vec![format!(
                "row {number}: it has more cells than the header; quote a cell that has a separator"
            )]);
        }
        if columns.iter().skip(cells.len()).any(|column| column.meaning != Meaning::Nameless) {
            return Err(vec![format!("row {number}: it has fewer cells than the header")]);
        }
        let (mut entry, mut problems) = (Self { row: *number, ..Self::default() }, Vec::new());
        for (position, (column, cell)) in (1..).zip(columns.iter().zip(cells)) {
            if let Err(problem) = entry.take(column, cell) {
                let header = if column.header.is_empty() { format!("{position}") } else { column.header.clone() };
                problems.push(format!("row {number}, column {header}: {problem}"));
            }
        }
        if problems.is_empty() { Ok(entry.with_defaults()) } else { Err(problems) }
    }

    fn take(&mut self, column: &Column, cell: &str) -> Result<(), &'static str> {
        let text = cell.trim();
        let check = |is_good: bool, problem| if is_good { Ok(()) } else { Err(problem) };
        match &column.meaning {
            Meaning::Ip | Meaning::Username | Meaning::Password if text.is_empty() => return Err("it is empty"),
            Meaning::Ignored => {}
            _ if text.is_empty() => {}
            _ if text.contains('\n') => return Err("it has a line break; a quote may not be closed"),
            _ if text.contains(char::is_control) => return Err("it has an invisible character, such as a tab"),
            Meaning::Nameless => return Err("it has a value, but the column has no header"),
            Meaning::Name => {
                self.name = hyphenated(text).to_lowercase();
                let is_good = self.name.len() <= MAX_NAME_BYTES && NameRule::Subdomain.accepts(&self.name);
                check(is_good, "a name has up to 53 letters and digits, with hyphens or dots between them")?;
            }
            Meaning::Ip => {
                let problem =
                    "it is not an IP address such as 10.0.0.7, without leading zeros, a port or a prefix length";
                self.ip = text.parse::<IpAddr>().map_err(|_| problem)?.to_string();
            }
            Meaning::Mac => self.mac = Some(mac(text).ok_or("it is not a MAC address of 12 hexadecimal digits")?),
            Meaning::Port => {
                self.port = text.parse().ok().filter(|port| *port > 0).ok_or("it is not a port from 1 to 65535")?;
            }
            Meaning::Scheme => {
                let scheme = ["http", "https"].into_iter().find(|it| it.eq_ignore_ascii_case(text));
                self.scheme = Some(scheme.ok_or("it is neither http nor https")?);
            }
            Meaning::Username => self.username = text.into(),
            Meaning::Password => {
                // A wrong guess would lock the account on every BMC of the sheet.
                let problem = "it begins or ends with a space; remove that, or write this BMCSecret by hand";
                check(text == cell || column.is_padded, problem)?;
                check(text == cell || !text.starts_with('"'), "it has a space in front of its quote; remove that")?;
                self.password = text.into();
            }
            Meaning::Label(key) => {
                let value = hyphenated(text);
                let problem = "a label has up to 63 letters and digits, with spaces, hyphens, underscores or dots between \
                    them; change it, or use --ignore-column";
                check(NameRule::LabelValue.accepts(&value), problem)?;
                self.labels.insert(key.clone(), value);
            }
        }
        Ok(())
    }

    fn with_defaults(mut self) -> Self {
        if self.name.is_empty() {
            let address = match self.ip.parse() {
                Ok(IpAddr::V6(address)) => address.segments().map(|it| format!("{it:x}")).join("-"),
                _ => self.ip.replace('.', "-"),
            };
            self.name = if self.port == 0 { format!("bmc-{address}") } else { format!("bmc-{address}-{}", self.port) };
        }
        if self.port == 0 {
            self.port = if self.scheme == Some("http") { 80 } else { 443 };
        }
        self
    }

    pub fn secret_name(&self) -> String {
        format!("{}-login", self.name)
    }

    pub fn secret(&self) -> Value {
        let [username, password] = [&self.username, &self.password].map(|text| BASE64_STANDARD.encode(text));
        json!({
            "apiVersion": BmcSecret::KIND.api_version,
            "kind": BmcSecret::KIND.kind,
            "metadata": {"name": self.secret_name()},
            "data": {"username": username, "password": password},
        })
    }

    pub fn bmc(&self) -> Value {
        let mut access = json!({"ip": self.ip});
        if let Some(mac) = &self.mac {
            access["macAddress"] = json!(mac);
        }
        json!({
            "apiVersion": Bmc::KIND.api_version,
            "kind": Bmc::KIND.kind,
            "metadata": {"name": self.name, "labels": self.labels},
            "spec": {
                "access": access,
                "protocol": {"name": "Redfish", "scheme": self.scheme.unwrap_or("https"), "port": self.port},
                "bmcSecretRef": {"name": self.secret_name()},
            },
        })
    }
}

fn mac(text: &str) -> Option<String> {
    let digits = mac_digits(&text.replace(' ', ""));
    let is_mac = digits.len() == 12 && digits.bytes().all(|it| it.is_ascii_hexdigit());
    is_mac.then(|| [0, 2, 4, 6, 8, 10].map(|at| &digits[at..at + 2]).join(":"))
}
