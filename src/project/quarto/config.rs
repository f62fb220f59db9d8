//! A project's `_quarto.yml`, with its metadata files, its active profiles and its local file.

use std::path::{Path, PathBuf};

use super::environment::{self, Variables};
use super::merge::{merged_file, with_key};
use crate::knitr::Value;
use crate::knitr::yaml::Schema;
use crate::project::files::Files;
use crate::project::settings_file::SettingsReader;

pub(super) const METADATA_KEYS: [&str; 2] = ["metadata-file", "metadata-files"];

#[derive(Debug)]
pub(in crate::project) struct QuartoConfig {
    pub settings: Value,
    /// The first one outranks the others.
    pub profiles: Vec<String>,
}

impl QuartoConfig {
    /// Returns nothing if the folder is no project's root.
    pub fn read(root: &Path, reader: &mut SettingsReader) -> Option<Self> {
        let own = reader.first_of(root, &["_quarto.yml", "_quarto.yaml"])?;
        let mut settings = own.clone();
        for name in metadata_file_names(&own) {
            let included = reader.read(&join_as_text(root, &name), Schema::Quarto);
            settings = merged_file(&settings, &included.unwrap_or(Value::Null));
        }
        for key in METADATA_KEYS {
            settings = with_key(&settings, key, None);
        }
        let local = reader.first_of(root, &["_quarto.yml.local", "_quarto.yaml.local"]);
        let profiles = active_profiles(root, &settings, local.as_ref(), reader.files);
        let of_profiles = profiles.iter().rev().filter_map(|profile| {
            let [short, long] = ["yml", "yaml"].map(|it| format!("_quarto-{profile}.{it}"));
            reader.first_of(root, &[&short, &long])
        });
        let settings = of_profiles.chain(local).fold(settings, |all, it| merged_file(&all, &it));
        Some(Self { settings, profiles })
    }

    pub fn is_book(&self) -> bool {
        self.project_key("type") == Some("book")
    }

    pub fn project_key(&self, key: &str) -> Option<&str> {
        self.settings.at(&["project", key])?.as_text()
    }

    /// The variables that Quarto sets once it has read the project.
    pub fn variables(&self, root: &Path, files: &dyn Files) -> Variables {
        let mut variables = environment::of_project(root, &self.profiles, files);
        variables.insert("QUARTO_PROFILE".to_owned(), self.profiles.join(","));
        variables
    }
}

pub(super) fn metadata_file_names(settings: &Value) -> impl Iterator<Item = String> {
    METADATA_KEYS.into_iter().filter_map(|key| settings.get(key)).flat_map(Value::strings)
}

/// Quarto joins paths as text, so a leading slash does not start from the top of the disk.
pub(super) fn join_as_text(folder: &Path, name: &str) -> PathBuf {
    folder.join(name.trim_start_matches('/'))
}

/// Quarto's `initializeProfileConfig`.
fn active_profiles(
    root: &Path,
    settings: &Value,
    local: Option<&Value>,
    files: &dyn Files,
) -> Vec<String> {
    const VARIABLE: &str = "QUARTO_PROFILE";
    let in_file =
        |name| environment::read(&root.join(name), &Variables::new(), files).remove(VARIABLE);
    let default =
        |settings: &Value| Some(settings.at(&["profile", "default"])?.strings().join(","));
    let sources: [&dyn Fn() -> Option<String>; 5] = [
        &|| files.variable(VARIABLE),
        &|| in_file("_environment.local"),
        &|| in_file("_environment"),
        &|| default(local?),
        &|| default(settings),
    ];
    let named = sources.iter().find_map(|source| source().filter(|it| !it.is_empty()));
    let names = named.iter().flat_map(|it| it.split([' ', ','])).filter(|it| !it.is_empty());
    let mut active: Vec<_> = names.map(str::to_owned).collect();
    let groups = match settings.at(&["profile", "group"]) {
        Some(Value::List(groups)) if groups.iter().all(|it| matches!(it, Value::List(_))) => {
            groups.iter().map(Value::strings).collect()
        }
        Some(group @ Value::List(_)) => vec![group.strings()],
        _ => Vec::new(),
    };
    for group in groups {
        if !group.iter().any(|name| active.contains(name)) {
            active.extend(group.into_iter().next());
        }
    }
    active
}
