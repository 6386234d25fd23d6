//! Tells what each column of a sheet means from its header.

use anyhow::{Result, bail, ensure};
use davit_apiserver::NameRule;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    Name,
    Ip,
    Mac,
    Port,
    Scheme,
    Username,
    Password,
    Label(String),
    Ignored,
    /// A column without a header, whose cells must be empty.
    Nameless,
}

/// The headers of each meaning, as [`letters`] writes them. The first is its name.
const SPELLINGS: [(Meaning, &[&str]); 7] = [
    (Meaning::Name, &["name", "hostname"]),
    (Meaning::Ip, &["ip", "ipaddress", "ipaddr", "address"]),
    (Meaning::Mac, &["mac", "macaddress", "macaddr"]),
    (Meaning::Port, &["port"]),
    (Meaning::Scheme, &["scheme"]),
    (Meaning::Username, &["username", "user", "login"]),
    (Meaning::Password, &["password", "passwd", "pass", "pwd", "pw"]),
];
/// What people call a BMC in front of such a header.
const PREFIXES: [&str; 6] = ["", "bmc", "ipmi", "idrac", "ilo", "redfish"];
const SECRET_WORDS: [&str; 7] = ["pass", "pwd", "secret", "token", "credential", "apikey", "privatekey"];

pub struct Column {
    pub header: String,
    pub meaning: Meaning,
    /// Whether the header has spaces around it, as in a file whose columns are lined up.
    pub is_padded: bool,
}

impl Meaning {
    pub fn of(header: &str) -> Option<Self> {
        let header = letters(header);
        let is_spelt = |spellings: &[&str]| {
            PREFIXES.iter().filter_map(|prefix| header.strip_prefix(prefix)).any(|rest| spellings.contains(&rest))
        };
        SPELLINGS.into_iter().find(|(_, spellings)| is_spelt(spellings)).map(|(meaning, _)| meaning)
    }

    fn name(&self) -> &str {
        match self {
            Self::Label(key) => key,
            _ => SPELLINGS.iter().find(|(meaning, _)| meaning == self).map_or("", |(_, spellings)| spellings[0]),
        }
    }
}

pub fn identify(header: &[String], ignored: &[String]) -> Result<Vec<Column>> {
    if let Some(missing) = ignored.iter().find(|name| header.iter().all(|it| letters(it) != letters(name))) {
        bail!("--ignore-column: there is no column {missing:?}");
    }
    let mut columns: Vec<Column> = Vec::new();
    for cell in header {
        let (header, advice) = (cell.trim(), "rename it, or leave it out with --ignore-column");
        let meaning = match Meaning::of(header) {
            _ if header.is_empty() => Meaning::Nameless,
            _ if ignored.iter().any(|name| letters(name) == letters(header)) => Meaning::Ignored,
            Some(meaning) => meaning,
            None => {
                let (key, words) = (hyphenated(header).to_lowercase(), letters(header));
                ensure!(
                    !SECRET_WORDS.iter().any(|word| words.contains(word)) && !words.ends_with("pw"),
                    "the column {header:?} would become a label, which is no place for a secret; {advice}"
                );
                ensure!(NameRule::Qualified.accepts(&key), "the column {header:?} cannot be a label's key; {advice}");
                Meaning::Label(key)
            }
        };
        if let Some(twin) = columns.iter().find(|it| it.meaning == meaning && !meaning.name().is_empty()) {
            bail!("the columns {:?} and {header:?} both mean {}; choose one and {advice}", twin.header, meaning.name());
        }
        columns.push(Column { header: header.into(), meaning, is_padded: header != cell });
    }
    for needed in [Meaning::Ip, Meaning::Username, Meaning::Password] {
        ensure!(columns.iter().any(|it| it.meaning == needed), "there is no column {}", needed.name());
    }
    Ok(columns)
}

pub fn hyphenated(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join("-")
}

fn letters(header: &str) -> String {
    header.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
