//! The names of chunk options, from the tables in `grammar/options.txt`.

use super::generated::{KNITR_OPTIONS, OTHER_OPTIONS};

fn find(
    table: &'static [(&str, &[&str])],
    name: &str,
) -> Option<&'static (&'static str, &'static [&'static str])> {
    table.binary_search_by_key(&name, |(name, _)| name).ok().map(|index| &table[index])
}

/// For a dashed key such as `fig-width`, the dotted name that knitr reads. Other keys stay as they are.
pub(crate) fn dotted(key: &str) -> &str {
    let known = key.contains('-').then(|| find(KNITR_OPTIONS, &key.replace('-', "."))).flatten();
    known.map_or(key, |(name, _)| name)
}

/// The name as Quarto writes it, if knitr reads that as the same option.
pub(crate) fn dashed(key: &str) -> String {
    if find(KNITR_OPTIONS, key).is_some() { key.replace('.', "-") } else { key.to_owned() }
}

/// The option that a key sets: knitr's `dot_names`.
pub(crate) fn canonical(key: &str) -> &str {
    match dotted(key) {
        "fig.format" => "dev",
        "fig.dpi" => "dpi",
        name => name,
    }
}

/// The fixed words that an option may be set to, if it is a known one.
pub(crate) fn choices(name: &str) -> Option<&'static [&'static str]> {
    find(KNITR_OPTIONS, name).or_else(|| find(OTHER_OPTIONS, name)).map(|(_, words)| *words)
}

pub(crate) fn known() -> impl Iterator<Item = &'static str> {
    KNITR_OPTIONS.iter().chain(OTHER_OPTIONS).map(|(name, _)| *name)
}
