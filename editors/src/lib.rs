//! The editors' files, carried in the binary so that `sidekeep setup` needs no checkout. It knows nothing
//! of what they hold, or where they go.

/// Each file's path within its editor's folder, and its content.
pub type Folder = &'static [(&'static str, &'static [u8])];

pub static HELIX: Folder = include!(concat!(env!("OUT_DIR"), "/helix.rs"));
pub static NEOVIM: Folder = include!(concat!(env!("OUT_DIR"), "/neovim.rs"));
/// The extension's source, or only `sidekeep.vsix` if `SIDEKEEP_VSIX` gave the build that package's full path.
pub static VSCODE: Folder = include!(concat!(env!("OUT_DIR"), "/vscode.rs"));

pub const HELIX_CONFIG: &str = include_str!("../helix/config.toml");
pub const HELIX_LANGUAGES: &str = include_str!("../helix/languages.toml");
/// The languages that get Sidekeep as a server, besides those that the user has configured.
pub const HELIX_LANGUAGE_NAMES: &str = include_str!("../helix/language-names.txt");
