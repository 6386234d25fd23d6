//! Finds the header and the rows of a CSV file, however a spreadsheet has saved it.

use anyhow::{Context, Result, ensure};

use super::column::Meaning;

const SEPARATORS: [u8; 4] = *b",;\t|";
const MAX_TITLE_ROWS: usize = 50;

pub struct Sheet {
    pub header: Vec<String>,
    pub rows: Vec<Row>,
}

pub struct Row {
    /// The line on which the row starts. Unless a cell has a line break, a spreadsheet shows the same number.
    pub number: usize,
    pub cells: Vec<String>,
}

impl Sheet {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        ensure!(!bytes.starts_with(b"PK\x03\x04"), "it is a workbook; save its sheet as \"CSV UTF-8\"");
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        ensure!(!is_malformed, "it is not in UTF-8; save it as \"CSV UTF-8\"");
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let with_header = SEPARATORS.into_iter().find_map(|separator| {
            let mut rows = rows(&text, separator);
            let header = rows.by_ref().take(MAX_TITLE_ROWS).find(is_header)?;
            Some((header.cells, rows))
        });
        let (header, rows) = with_header.context("no row is a header with the columns ip, username and password")?;
        // Sheets that have been joined repeat their header.
        let has_data = |row: &Row| row.cells != header && row.cells.iter().any(|cell| !cell.trim().is_empty());
        Ok(Self { rows: rows.filter(has_data).collect(), header })
    }
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // The reader fails only on I/O and on bytes that are not UTF-8, and a string has neither.
    reader.into_records().flatten().map(|record| {
        // A record's position is the end of the one before, so it lacks the empty lines between them.
        let (line, byte) = record.position().map_or((1, 0), |it| (it.line() as usize, it.byte() as usize));
        let number = line + text.bytes().skip(byte).take_while(|byte| *byte == b'\n').count();
        Row { number, cells: record.iter().map(str::to_owned).collect() }
    })
}

/// Takes an address and one more known column, so that a login named `user` does not make its row the header.
fn is_header(row: &Row) -> bool {
    let meanings: Vec<_> = row.cells.iter().filter_map(|cell| Meaning::of(cell)).collect();
    meanings.contains(&Meaning::Ip) && meanings.len() > 1
}
