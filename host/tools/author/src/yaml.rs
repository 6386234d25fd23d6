//! Reads the YAML files that users write, and writes those that they keep.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Result, anyhow, ensure};
use serde::{Serialize, de::DeserializeOwned};
use serde_saphyr::UserMessageFormatter;

const MAX_FILE_BYTES: u64 = 4 << 20;

/// Returns the file's documents.
pub fn read<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    let mut text = String::new();
    File::open(file)?.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)?;
    ensure!(text.len() as u64 <= MAX_FILE_BYTES, "it is larger than {} MiB", MAX_FILE_BYTES >> 20);
    serde_saphyr::from_multiple(&text).map_err(|error| {
        let cause = error.render_with_formatter(&UserMessageFormatter);
        match text.lines().position(|line| line.contains(":\u{a0}")) {
            Some(line) => anyhow!("line {} has a no-break space after a colon; type a plain one\n{cause}", line + 1),
            None => anyhow!(cause),
        }
    })
}

pub fn to_string(document: &impl Serialize) -> Result<String> {
    // Block scalars are turned off, since folding a long line of base64 would put spaces into it.
    Ok(serde_saphyr::to_string_with_options(document, serde_saphyr::ser_options! { prefer_block_scalars: false })?)
}
