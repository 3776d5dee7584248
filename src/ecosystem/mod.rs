//! All that the driver knows about other tools: what they print, and which files they keep.

pub mod bytecode;
pub mod cargo;
pub mod dependencies;
pub mod failure_lines;
pub mod frames;
pub mod frameworks;
pub mod inventory;
pub mod junit;
pub mod lockfile;
pub mod narrowing;
pub mod node;
pub mod package_tool;
pub mod python;
pub mod test_files;

/// Names of tools and languages. They appear in a command whatever it tests, so they are not used
/// as clues.
pub const TOOL_NAMES: &[&str] = &[
    "cargo", "ctest", "js", "make", "node", "npm", "py", "pytest", "python",
];
