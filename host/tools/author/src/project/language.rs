//! What differs between the languages of a project.

use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;

/// Each file's path and content. The build script writes a list for each SDK and each template.
pub type Files = &'static [(&'static str, &'static [u8])];

macro_rules! embedded {
    ($name:literal) => {
        const { &include!(concat!(env!("OUT_DIR"), "/", $name, ".rs")) }
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Language {
    Rust,
    Go,
    Python,
    Javascript,
}

/// An example, which becomes a new project under another name.
pub struct Template {
    pub name: &'static str,
    pub files: Files,
}

impl Language {
    pub fn of(project: &Path) -> Result<Self> {
        let found = Self::value_variants().iter().find(|language| project.join(language.project_file()).is_file());
        found.copied().context(
            "there is no Cargo.toml, go.mod, pyproject.toml or package.json here; name a component, or run `davit plugin new`",
        )
    }

    fn project_file(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Go => "go.mod",
            Self::Python => "pyproject.toml",
            Self::Javascript => "package.json",
        }
    }

    pub fn sdk(self) -> Files {
        match self {
            Self::Rust => embedded!("rust-sdk"),
            Self::Go => embedded!("go-sdk"),
            Self::Python => embedded!("python-sdk"),
            Self::Javascript => embedded!("javascript-sdk"),
        }
    }

    pub fn template(self) -> Template {
        match self {
            Self::Rust => Template { name: "server-hold", files: embedded!("rust-template") },
            Self::Go => Template { name: "server-beacon", files: embedded!("go-template") },
            Self::Python => Template { name: "server-beacon", files: embedded!("python-template") },
            Self::Javascript => Template { name: "server-beacon", files: embedded!("javascript-template") },
        }
    }

    /// The commands that a new project needs before its first build, each followed by `&&`.
    pub fn preparation(self) -> &'static str {
        match self {
            Self::Rust | Self::Go => "",
            Self::Python => "pip install componentize-py==0.25.1 && ",
            Self::Javascript => "npm install && ",
        }
    }

    pub fn build(self, project: &Path) -> Result<Vec<u8>> {
        match self {
            Self::Rust => davit_build::rust::build(project),
            Self::Go => davit_build::go::build(project),
            Self::Python => davit_build::python::build(project),
            Self::Javascript => davit_build::javascript::build(project),
        }
    }
}
