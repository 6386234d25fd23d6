//! `davit import`, which turns a sheet of addresses, logins and labels into BMCs and BMCSecrets.
//!
//! No message quotes a cell, since a password can be in any of them when a row has slipped.

mod apply;
mod column;
mod entry;
mod sheet;

use std::{
    fs::File,
    io::{Read, Write, stdout},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use davit_common::{kubernetes::Connection, text::printable_lines};

use entry::Entry;

const MAX_MIB: u64 = 16;
const MAX_PROBLEMS_SHOWN: usize = 50;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  davit import rack-1.csv            check the sheet, and print manifests that hold the passwords
  davit import rack-1.csv --apply    create or update the objects")]
pub struct Args {
    /// A CSV file with the columns ip, username and password, and if you like name, mac, port and scheme. Any other
    /// column becomes a label
    file: PathBuf,
    /// Write the objects to the cluster instead of printing them
    #[arg(long)]
    apply: bool,
    /// With --apply, also set the passwords and labels that somebody else has changed since
    #[arg(long, requires = "apply")]
    overwrite: bool,
    /// Leave out this column; give the flag once for each
    #[arg(long, value_name = "HEADER")]
    ignore_column: Vec<String>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(Args { file, apply, overwrite, ignore_column, connection }: Args) -> Result<()> {
    let entries = read(&file, &ignore_column).with_context(|| format!("{} is not imported", file.display()))?;
    let printed = if apply {
        apply::apply(&connection.connect().await?, &entries, overwrite).await?
    } else {
        let objects = entries.iter().flat_map(|entry| [entry.secret(), entry.bmc()]);
        objects.map(|object| davit_author::yaml::to_string(&object)).collect::<Result<Vec<_>>>()?.join("---\n")
    };
    Ok(stdout().write_all(printed.as_bytes())?)
}

fn read(file: &Path, ignored: &[String]) -> Result<Vec<Entry>> {
    let mut bytes = Vec::new();
    File::open(file)?.take((MAX_MIB << 20) + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_MIB << 20, "it is larger than {MAX_MIB} MiB");
    parse(&bytes, ignored)
}

fn parse(bytes: &[u8], ignored: &[String]) -> Result<Vec<Entry>> {
    let sheet = sheet::Sheet::parse(bytes)?;
    let columns = column::identify(&sheet.header, ignored)?;
    let (entries, problems) = entry::read_all(&columns, &sheet.rows);
    refuse_if_any(problems)?;
    ensure!(!entries.is_empty(), "it has no row below its header");
    Ok(entries)
}

fn refuse_if_any(mut problems: Vec<String>) -> Result<()> {
    let count = problems.len();
    if count == 0 {
        return Ok(());
    }
    if count > MAX_PROBLEMS_SHOWN {
        problems.splice(MAX_PROBLEMS_SHOWN.., [format!("and {} more", count - MAX_PROBLEMS_SHOWN)]);
    }
    let list = printable_lines(problems.into_iter().map(|problem| format!("  {problem}")));
    bail!("nothing was written, because of these rows:\n{}", list.trim_end())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const CLEAN: &str =
        "name,ip,mac,username,password,rack\nr1-u7,10.0.0.7,b0:7b:25:00:00:0a,root,\"hunter2,;\",Row-1\n";

    fn objects(sheet: &[u8]) -> Vec<Value> {
        parse(sheet, &[]).unwrap().iter().flat_map(|entry| [entry.secret(), entry.bmc()]).collect()
    }

    fn refusal(sheet: &str) -> String {
        let message = format!("{:#}", parse(sheet.as_bytes(), &[]).err().unwrap_or_else(|| panic!("{sheet}")));
        assert!(!message.contains("hunter2"), "{message}");
        message
    }

    #[test]
    fn a_row_becomes_a_secret_and_a_bmc() {
        let [secret, bmc] = &objects(CLEAN.as_bytes())[..] else { panic!() };
        assert_eq!(secret["data"], json!({"username": "cm9vdA==", "password": "aHVudGVyMiw7"}));
        assert_eq!(bmc["metadata"], json!({"name": "r1-u7", "labels": {"rack": "Row-1"}}));
        let spec = json!({
            "access": {"ip": "10.0.0.7", "macAddress": "b0:7b:25:00:00:0a"},
            "protocol": {"name": "Redfish", "scheme": "https", "port": 443},
            "bmcSecretRef": {"name": secret["metadata"]["name"]},
        });
        assert_eq!(bmc["spec"], spec);
    }

    #[test]
    fn a_sheet_as_people_save_it_reads_like_a_clean_one() {
        let row = "R1-U7;10.0.0.7 ;B07B.2500.000A;root;\"hunter2,;\";Row 1;";
        let european = format!(
            "\u{feff}Hall 2, \"new\";;\r\n\r\nName;IP Address;BMC_MAC;User name;Password;Rack;\r\n;;;\r\n{row}\r\n"
        );
        let tabs = "\u{feff}ip\tname\tmac\tuser\tpwd\track\n10.0.0.7\tr1-u7\tB0-7B-25-00-00-0A\troot\thunter2,;\tRow-1";
        let utf16: Vec<_> = tabs.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let repeated = format!("{CLEAN}{}", CLEAN.lines().next().unwrap());
        for saved in [european.as_bytes(), &utf16, repeated.as_bytes(), CLEAN.replace('\n', "\r").as_bytes()] {
            assert_eq!(objects(saved), objects(CLEAN.as_bytes()));
        }
    }

    #[test]
    fn every_bad_row_is_named_with_its_column_and_without_its_cells() {
        let rows = [
            ("a,10.0.0.256,,root,hunter2,", "row 4, column ip: it is not an IP address"),
            ("b,10.0.0.7,,root,hunter2,", "row 5, column ip: row 2 has the same address"),
            ("R1-U7,10.0.1.1,,root,hunter2,", "row 6, column name: row 2 has the same name"),
            ("c,10.0.1.2,b07b2500000a,root,hunter2,", "row 7, column mac: row 2 has the same MAC address"),
            ("d,10.0.1.3,,root,,", "row 8, column password: it is empty"),
            ("e,10.0.1.4,,root,hunter2 ,", "row 9, column password: it begins or ends with a space"),
            ("f,10.0.1.5,,root,x,hunter2,", "row 10: it has more cells than the header"),
            ("g,10.0.1.6,,root,x,hunter2!", "row 11, column rack: a label has"),
            ("h_,10.0.1.7,,root,hunter2,", "row 12, column name: a name has"),
            ("i,10.0.1.8,1.2E+11,root,hunter2,", "row 13, column mac: it is not a MAC address"),
            ("j,10.0.1.9,,root,hunter2", "row 14: it has fewer cells than the header"),
            ("k,10.0.1.10,,root\0,hunter2,", "row 15, column username: it has an invisible character"),
        ];
        let message = refusal(&format!("{CLEAN}\n{}", rows.map(|(row, _)| row).join("\n")));
        for (_, problem) in rows {
            assert!(message.contains(problem), "{problem} is not in {message}");
        }
    }

    #[test]
    fn a_header_that_is_unclear_or_would_publish_a_secret_is_refused() {
        for (header, cause) in [
            ("10.0.0.1,root,hunter2", "no row is a header"),
            ("ip,username", "there is no column password"),
            ("ip,username,password,Root password", "would become a label, which is no place for a secret"),
            ("BMC IP,address,username,password", "both mean ip"),
            ("ip,username,password,Root PW", "no place for a secret"),
            (
                "ip, username, password\n::1, root, \"hunter2\"",
                "row 2, column password: it has a space in front of its quote",
            ),
        ] {
            assert!(refusal(header).contains(cause), "{}", refusal(header));
        }
        let entries = parse(b"ip,user,pass,Root password\n::1,root,a,b", &["root Password".into()]).unwrap();
        assert_eq!(entries[0].bmc()["metadata"], json!({"name": "bmc-0-0-0-0-0-0-0-1", "labels": {}}));
    }
}
