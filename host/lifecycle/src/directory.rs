//! Notices plugin files that appear, change and vanish.
//!
//! The directory is polled. Kernel notifications miss a change behind a symbolic link, which is how a mounted
//! ConfigMap is updated, and do not say when a copy has finished.

use std::{
    collections::BTreeMap,
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

const SCAN_INTERVAL: Duration = Duration::from_millis(200);

/// A file as it was at one scan. After any write or replacement, the file compares as different.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PluginFile {
    pub path: PathBuf,
    /// The file's inode, size, and time of the last change.
    stamp: (u64, u64, i64, i64),
}

/// The plugin files of a folder, by plugin name.
pub type Listing = BTreeMap<String, PluginFile>;

pub struct PluginDir {
    path: PathBuf,
    /// The files as `next_change` has reported them. A file that is still being written is not among them yet.
    pub files: Listing,
    last_scan: Listing,
}

impl PluginDir {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        let files = scan(&path)?;
        Ok(Self { path, last_scan: files.clone(), files })
    }

    /// Waits until a plugin's file has changed or is gone, and has then stayed that way for two scans.
    pub async fn next_change(&mut self) -> (String, Option<PluginFile>) {
        let mut is_failing = false;
        loop {
            tokio::time::sleep(SCAN_INTERVAL).await;
            let listing = match scan(&self.path) {
                Ok(listing) => listing,
                Err(error) => {
                    if !std::mem::replace(&mut is_failing, true) {
                        tracing::warn!(folder = %self.path.display(), %error, "the plugin directory cannot be read; its plugins keep running");
                    }
                    continue;
                }
            };
            is_failing = false;
            let earlier = std::mem::replace(&mut self.last_scan, listing);
            let is_news = |name: &&String| {
                let now = self.last_scan.get(*name);
                now == earlier.get(*name) && now != self.files.get(*name)
            };
            if let Some(name) = self.last_scan.keys().chain(self.files.keys()).find(is_news).cloned() {
                let file = self.last_scan.get(&name).cloned();
                self.files.remove(&name);
                self.files.extend(file.clone().map(|file| (name.clone(), file)));
                return (name, file);
            }
        }
    }
}

fn scan(folder: &Path) -> io::Result<Listing> {
    let mut listing = Listing::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path
            .file_name()
            .and_then(|name| name.to_str()?.strip_suffix(".wasm"))
            .filter(|name| !name.starts_with('.'));
        if let Some(name) = name
            && let Ok(file) = fs::metadata(&path)
            && file.is_file()
        {
            listing.insert(
                name.into(),
                PluginFile { stamp: (file.ino(), file.len(), file.ctime(), file.ctime_nsec()), path: path.clone() },
            );
        }
    }
    Ok(listing)
}
