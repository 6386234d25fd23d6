//! Firmware images, and the version that a component runs.

/// What an image updates.
#[derive(Clone, Copy)]
pub(crate) enum Component {
    Bios,
    Bmc,
}

/// The simulator downloads nothing, so an image is what its URI says.
pub(crate) struct Image {
    pub uri: String,
    pub component: Component,
    pub version: String,
}

impl Image {
    pub fn at(uri: &str) -> Self {
        let guessed = if uri.contains("bmc") { Component::Bmc } else { Component::Bios };
        let (component, version) = named(uri).unwrap_or((guessed, uri));
        Self { uri: uri.to_owned(), component, version: version.to_owned() }
    }

    pub fn is_corrupt(&self) -> bool {
        self.version.contains("corrupt")
    }
}

/// Reads `bios-<version>.<extension>` or `bmc-<version>.<extension>`.
fn named(uri: &str) -> Option<(Component, &str)> {
    let file = uri.split(['?', '#']).next()?.rsplit('/').next()?;
    match file.rsplit_once('.')?.0.split_once('-')? {
        (_, "") => None,
        ("bios", version) => Some((Component::Bios, version)),
        ("bmc", version) => Some((Component::Bmc, version)),
        _ => None,
    }
}

/// The firmware of one component.
#[derive(Default)]
pub(crate) struct Firmware {
    /// The running version, once it is no longer the tree's.
    pub installed: Option<String>,
    /// Flashed, and waiting for the component to restart.
    pub staged: Option<String>,
}

impl Firmware {
    pub fn activate(&mut self) {
        if let Some(version) = self.staged.take() {
            self.installed = Some(version);
        }
    }
}
