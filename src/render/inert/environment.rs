//! A project's `_environment` files. A variable such as `R_PROFILE` or `LUA_INIT` makes a program
//! load code, and no list of those is complete, so none of the project's may take effect.

use std::collections::BTreeSet;
use std::path::Path;

use tokio::process::Command;

use crate::render::error::RenderError;
use crate::render::pattern::pattern;
use crate::render::text::read_lossy;

/// Quarto reads this one from the file itself, and it only chooses among the project's settings.
const PROFILE: &str = "QUARTO_PROFILE";

/// The names that are defined in these of a project's files.
pub(in crate::render) fn variables(
    root: &Path,
    paths: &[&Path],
) -> Result<BTreeSet<String>, RenderError> {
    let mut names = BTreeSet::new();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if pattern!(r"(?i)^_environment([-.]|$)").is_match(&name) {
            let text = read_lossy(&root.join(path))?;
            let lines = text.split(['\n', '\r', '\u{2028}', '\u{2029}']);
            let definition = pattern!(r"^[^#=]*?([A-Za-z_][A-Za-z0-9_]*)\s*(=|$)");
            names.extend(lines.filter_map(|line| Some(definition.captures(line)?[1].to_owned())));
        }
    }
    names.remove(PROFILE);
    Ok(names)
}

/// Quarto does not set a variable that has a value already, even an empty one.
pub(in crate::render) fn mask_variables(command: &mut Command, names: &BTreeSet<String>) {
    for name in names {
        let own = command.as_std().get_envs().find(|(key, _)| *key == name.as_str());
        let is_set = own.map_or(std::env::var_os(name).is_some(), |(_, value)| value.is_some());
        if !is_set {
            command.env(name, "");
        }
    }
}
