//! Keeps the files in the compile cache within a size, by removing those that were used longest ago.

use std::{
    cmp::Reverse,
    fs::{self, File},
    io::{self, Write},
    path::Path,
    time::SystemTime,
};

/// The most bytes that the files with one extension take together.
const MAX_BYTES: u64 = 512 << 20;

/// Notes that the file has been used. That fails in a folder that is only read, from which nothing is removed either.
pub fn mark_used(file: &Path) {
    File::open(file).and_then(|file| file.set_modified(SystemTime::now())).ok();
}

/// Writes the file in one step, so that no reader sees half of it, and makes room for it.
pub fn store(file: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let folder = file.parent().expect("the file is inside the cache");
    fs::create_dir_all(folder)?;
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    parts.iter().try_for_each(|part| temporary.write_all(part))?;
    temporary.persist(file)?;
    prune_beside(file, MAX_BYTES)
}

/// Only files whose name and extension are as long as the newest one's are removed, since the folder may have others.
fn prune_beside(newest: &Path, max_bytes: u64) -> io::Result<()> {
    let is_alike = |other: &Path| {
        other.extension() == newest.extension()
            && other.as_os_str().len() == newest.as_os_str().len()
            && other != newest
    };
    let entries = fs::read_dir(newest.parent().expect("the file is inside the cache"))?.flatten();
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((Reverse(metadata.modified().ok()?), metadata.len(), entry.path()))
    };
    let mut files: Vec<_> = entries.filter_map(describe).filter(|(.., path)| is_alike(path)).collect();
    files.sort();
    let mut bytes = newest.metadata()?.len();
    for (_, size, path) in files {
        bytes += size;
        if bytes > max_bytes {
            // Another process that shares the folder may have been quicker.
            fs::remove_file(path).ok();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn h14_the_files_that_were_used_longest_ago_make_way_and_strangers_stay() {
        let folder = tempfile::tempdir().unwrap();
        let names = ["a.code", "b.code", "c.code", "a.wasm", "notes.code", "d.code"];
        for (age, name) in (0..).zip(names) {
            store(&folder.path().join(name), &[b"12345"]).unwrap();
            let file = File::open(folder.path().join(name)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(age)).unwrap();
        }
        mark_used(&folder.path().join("a.code"));
        prune_beside(&folder.path().join("d.code"), 15).unwrap();
        assert_eq!(names.map(|name| folder.path().join(name).exists()), [true, false, true, true, true, true]);
    }
}
