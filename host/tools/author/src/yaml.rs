//! Reads the YAML files that users write.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;

const MAX_FILE_BYTES: u64 = 4 << 20;

/// Returns the file's documents.
pub fn read<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    let mut text = String::new();
    File::open(file)?.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)?;
    ensure!(text.len() as u64 <= MAX_FILE_BYTES, "it is larger than {} MiB", MAX_FILE_BYTES >> 20);
    Ok(serde_saphyr::from_multiple(&text)?)
}
