//! A locale in which R reads and writes UTF-8, and which is otherwise the user's.
//!
//! R falls back to ASCII when a variable names a locale that is not installed, as is common in a
//! container or over ssh. So a locale's name does not tell, and the system is asked.

use std::collections::BTreeMap;
use std::env;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

type Variables = BTreeMap<String, String>;

#[derive(PartialEq)]
enum Encoding {
    Utf8,
    /// That of the C locale, which stands in for any that is not installed.
    Ascii,
    Other,
}

/// Gives a command the user's locale as far as it is installed, with UTF-8 as its encoding.
pub(crate) fn use_utf8_locale(command: &mut tokio::process::Command) {
    static INHERITED: LazyLock<Variables> = LazyLock::new(inherited_variables);
    static CORRECTED: LazyLock<Variables> = LazyLock::new(|| corrected(INHERITED.clone()));
    for name in INHERITED.keys() {
        command.env_remove(name);
    }
    command.envs(&*CORRECTED);
}

fn inherited_variables() -> Variables {
    env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, value)| (name == "LANG" || name.starts_with("LC_")) && !value.is_empty())
        .collect()
}

fn corrected(mut variables: Variables) -> Variables {
    let mut encodings = BTreeMap::new();
    variables.retain(|_, locale| {
        let encoding = encodings.entry(locale.clone()).or_insert_with(|| encoding_of(locale));
        *encoding != Encoding::Ascii || locale == "C" || locale == "POSIX"
    });
    let for_characters = ["LC_ALL", "LC_CTYPE", "LANG"].iter().find_map(|it| variables.get(*it));
    if for_characters.and_then(|locale| encodings.get(locale)) == Some(&Encoding::Utf8) {
        return variables;
    }
    // LC_ALL would override LC_CTYPE. As LANG alone, it still decides every other category.
    if let Some(locale) = variables.remove("LC_ALL") {
        variables = Variables::from([("LANG".to_owned(), locale)]);
    }
    let utf8 = ["C.UTF-8", "en_US.UTF-8"].into_iter().find(|it| encoding_of(it) == Encoding::Utf8);
    variables.extend(utf8.map(|locale| ("LC_CTYPE".to_owned(), locale.to_owned())));
    variables
}

fn encoding_of(locale: &str) -> Encoding {
    let mut command = Command::new("/usr/bin/locale");
    command.arg("charmap").env_clear().env("LC_CTYPE", locale).stdin(Stdio::null());
    command.envs(env::var_os("LOCPATH").map(|folders| ("LOCPATH", folders)));
    match command.output().as_ref().map(|output| output.stdout.trim_ascii()) {
        // Systems built on musl lack the program, and read UTF-8 in every locale but C.
        Err(_) if locale != "C" && locale != "POSIX" => Encoding::Utf8,
        Ok(b"UTF-8") => Encoding::Utf8,
        Ok(b"ANSI_X3.4-1968" | b"US-ASCII" | b"ASCII" | b"") | Err(_) => Encoding::Ascii,
        Ok(_) => Encoding::Other,
    }
}
