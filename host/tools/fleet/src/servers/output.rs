//! Prints the facts of Servers for a terminal, a spreadsheet or a program.

use std::iter::once;

use anyhow::Result;
use clap::ValueEnum;
use davit_common::text::{printable, table};

use super::facts::{Column, Facts};

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
}

impl Format {
    pub fn render(self, servers: &[Facts]) -> Result<Vec<u8>> {
        let columns = Column::value_variants().iter();
        let header = columns.clone().filter_map(Column::to_possible_value).map(|it| it.get_name().to_owned());
        let cells = |facts: &Facts| columns.clone().map(|column| printable(facts.cell(*column))).collect();
        let mut rows: Vec<Vec<_>> = once(header.collect()).chain(servers.iter().map(cells)).collect();
        match self {
            Self::Table => {
                rows[0].iter_mut().for_each(|name| name.make_ascii_uppercase());
                Ok(table(&rows).map(|line| line.trim().to_owned() + "\n").collect::<String>().into())
            }
            Self::Csv => {
                let mut writer = csv::Writer::from_writer(Vec::new());
                rows.into_iter().try_for_each(|row| writer.write_record(row.into_iter().map(as_text)))?;
                Ok(writer.into_inner()?)
            }
            Self::Json => Ok((serde_json::to_string_pretty(servers)? + "\n").into()),
        }
    }
}

/// A BMC can report any model or serial number, and a spreadsheet would run one that starts like a formula. One that
/// splits at semicolons finds further starts inside the cell.
fn as_text(cell: String) -> String {
    let defused = |piece: &str| {
        let is_formula = piece.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        if is_formula { format!("'{piece}") } else { piece.to_owned() }
    };
    cell.split_inclusive(';').map(defused).collect()
}
