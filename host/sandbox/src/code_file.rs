//! Keeps a component's machine code in a file, and maps it from there, so that only the pages that run take memory.
//!
//! The file is the code followed by its seal, a checksum that ties it to its component. So a damaged or renamed file is
//! never run.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
    os::{fd::AsRawFd, unix::fs::MetadataExt},
    path::Path,
};

use davit_services::Digest;
use rustix::process::geteuid;
use sha2::{Digest as _, Sha256};
use wasmtime::{Engine, component::Component};

use crate::disk_cache;

type Seal = [u8; 32];

/// A component's machine code.
pub enum Code {
    /// A sealed file, which stays open since the cache may remove it.
    File(File),
    /// The code is in this process's memory, and each further engine takes another copy.
    Copied(Component),
}

impl Code {
    /// Each component of a file has a mapping of its own, and dropping it unmaps the pages that it has touched.
    pub fn component(&self, engine: &Engine) -> wasmtime::Result<Component> {
        match self {
            // SAFETY: the file is sealed, and only this user or root can have written it. It is replaced and never
            // edited. The path names the open file, so that it is the one that was checked.
            #[allow(unsafe_code)]
            Self::File(file) => unsafe { Component::deserialize_file(engine, format!("/dev/fd/{}", file.as_raw_fd())) },
            Self::Copied(component) if Engine::same(engine, component.engine()) => Ok(component.clone()),
            // SAFETY: the bytes are those of a component that is already loaded.
            #[allow(unsafe_code)]
            Self::Copied(component) => unsafe { Component::deserialize(engine, component.serialize()?) },
        }
    }
}

pub fn store(path: &Path, digest: Digest, code: &[u8]) -> io::Result<()> {
    disk_cache::store(path, &[code, &seal(digest, code)?])
}

/// Returns `None` if the file is missing or damaged, or if another user could have written it.
pub fn load(engine: &Engine, path: &Path, digest: Digest) -> Option<Code> {
    let mut file = File::open(path).ok()?;
    let metadata = file.metadata().ok()?;
    if ![0, geteuid().as_raw()].contains(&metadata.uid()) || metadata.mode() & 0o022 != 0 {
        return None;
    }
    let length = metadata.len().checked_sub(size_of::<Seal>() as u64)?;
    let (expected, mut found) = (seal(digest, BufReader::new((&file).take(length))).ok()?, Seal::default());
    file.read_exact(&mut found).ok().filter(|()| found == expected)?;
    let mapped = Code::File(file.try_clone().ok()?);
    if mapped.component(engine).is_ok() {
        return Some(mapped);
    }
    // A volume that is mounted `noexec` allows only a copy to run.
    let mut code = Vec::new();
    file.rewind().and_then(|()| file.take(length).read_to_end(&mut code)).ok()?;
    // SAFETY: the file is sealed, and only this user or root can have written it.
    #[allow(unsafe_code)]
    let copied = unsafe { Component::deserialize(engine, code) };
    copied.ok().map(Code::Copied)
}

fn seal(digest: Digest, mut code: impl BufRead) -> io::Result<Seal> {
    let mut hash = Sha256::new_with_prefix(digest.as_bytes());
    loop {
        let piece = code.fill_buf()?;
        if piece.is_empty() {
            return Ok(hash.finalize().into());
        }
        hash.update(piece);
        let length = piece.len();
        code.consume(length);
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

    #[test]
    fn code_is_mapped_only_from_a_whole_file_of_its_component_that_no_other_user_can_write() {
        let (engine, folder) = (crate::compiler::engine().unwrap(), tempfile::tempdir().unwrap());
        let (path, digest) = (folder.path().join("a.code"), Digest::of(EMPTY_COMPONENT));
        store(&path, digest, &engine.precompile_component(EMPTY_COMPONENT).unwrap()).unwrap();
        let is_mapped = || fs::read_to_string("/proc/self/maps").unwrap().contains(path.to_str().unwrap());
        let code = load(&engine, &path, digest).unwrap();
        assert!(!is_mapped() && code.component(&engine).is_ok_and(|_component| is_mapped()));
        assert!(load(&engine, &path, Digest::of(b"another")).is_none());

        let whole = fs::read(&path).unwrap();
        for damaged in [&whole[1..], &whole[..whole.len() - 1], &[]] {
            fs::write(&path, damaged).unwrap();
            assert!(load(&engine, &path, digest).is_none());
        }
        fs::write(&path, whole).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o664)).unwrap();
        assert!(load(&engine, &path, digest).is_none());
    }

    #[test]
    fn copied_code_runs_in_any_engine() {
        let [own, other] = [(); 2].map(|()| crate::compiler::engine().unwrap());
        let code = Code::Copied(Component::from_binary(&own, EMPTY_COMPONENT).unwrap());
        assert!(Engine::same(code.component(&other).unwrap().engine(), &other));
    }
}
