//! Firmware images, and the version that a component runs.

/// The component that a firmware image updates.
#[derive(Clone, Copy)]
pub(crate) enum Component {
    Bios,
    Bmc,
}

/// A firmware image. The simulator downloads nothing, so it takes the component and the version from the URI.
pub(crate) struct Image {
    pub uri: String,
    pub component: Component,
    pub version: String,
}

impl Image {
    pub fn at(uri: &str) -> Self {
        let guessed = if uri.contains("bmc") { Component::Bmc } else { Component::Bios };
        let (component, version) = parse_file_name(uri).unwrap_or((guessed, uri));
        Self { uri: uri.to_owned(), component, version: version.to_owned() }
    }

    pub fn is_corrupt(&self) -> bool {
        self.version.contains("corrupt")
    }
}

/// Parses a file name of the form `bios-<version>.<extension>` or `bmc-<version>.<extension>`.
fn parse_file_name(uri: &str) -> Option<(Component, &str)> {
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
    /// The running version. `None` means the version that the tree shows.
    pub installed: Option<String>,
    /// A version that has been flashed, and that runs once the component restarts.
    pub staged: Option<String>,
}

impl Firmware {
    pub fn activate(&mut self) {
        if let Some(version) = self.staged.take() {
            self.installed = Some(version);
        }
    }
}
