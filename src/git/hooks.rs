//! Finds the user's `post-checkout` hook. Git itself runs no hook for the driver.

use anyhow::Result;
use bstr::ByteSlice;

use super::{Git, records};
use crate::sys::text::shell_word;

impl Git {
    /// Returns a command for `sh` that runs the hook, if there is one. The caller appends the
    /// hook's three arguments.
    pub fn post_checkout_hook(&self) -> Result<Option<String>> {
        let keys = r"^(core\.hookspath|hook\..*\.event)$";
        let settings = self
            .call(&["config", "-z", "--path", "--get-regexp", keys])
            .optional()?
            .unwrap_or_default();
        let settings: Vec<_> = records(&settings)
            .filter_map(|record| record.split_once_str("\n"))
            .collect();
        let is_configured = settings
            .iter()
            .any(|(key, value)| key.ends_with(b".event") && *value == b"post-checkout");
        if is_configured {
            return Ok(Some(
                "git hook run --ignore-missing post-checkout --".into(),
            ));
        }
        // The last value of `core.hooksPath` is the driver's own, which turns hooks off. The user's
        // value is the one before it.
        let users = settings
            .iter()
            .filter(|(key, _)| *key == b"core.hookspath")
            .nth_back(1);
        let dir = users.map_or(self.common_dir.join("hooks"), |(_, dir)| {
            self.root.join(dir.to_path_lossy())
        });
        let hook = dir.join("post-checkout");
        let is_runnable = hook.is_file() && (cfg!(windows) || which::which(&hook).is_ok());
        Ok(is_runnable.then(|| shell_word(hook.display())))
    }
}
