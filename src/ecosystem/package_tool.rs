//! The commands with which each package manager lists and installs the releases of a package.

use crate::sys::text::shell_word;

#[derive(Clone, Copy)]
pub enum PackageTool {
    Pip,
    Uv,
    Npm,
    Cargo,
    Go,
}

impl PackageTool {
    /// Returns a command, or an address, that lists the releases of `package`.
    pub fn list_releases(self, package: &str) -> String {
        let name = shell_word(package);
        match self {
            Self::Pip => format!("pip index versions {name}"),
            Self::Uv => format!("uvx pip index versions {name}"),
            Self::Npm => format!("npm view {name} versions"),
            Self::Cargo => format!("crates.io/crates/{name}/versions"),
            Self::Go => format!("go list -m -versions {name}"),
        }
    }

    /// Returns a command that installs one release. `version` is inserted without quoting, so it
    /// must already be a shell word.
    pub fn install(self, package: &str, version: &str) -> String {
        let name = shell_word(package);
        match self {
            Self::Pip => format!("pip install {name}=={version}"),
            Self::Uv => format!("uv pip install {name}=={version}"),
            Self::Npm => format!("npm install --no-save {name}@{version}"),
            Self::Cargo => format!("cargo update {name} --precise {version}"),
            Self::Go => format!("go get {name}@{version}"),
        }
    }

    /// Returns what goes before a command line so that the tool does not put the locked version
    /// back.
    pub fn command_prefix(self) -> &'static str {
        match self {
            Self::Uv => "UV_NO_SYNC=1 ",
            _ => "",
        }
    }
}
