//! The environments that clients start the server in: a bare `PATH`, and any locale.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::support::{Folder, Server, editor};

/// What a line of R prints in a run and in a render, with only these locale variables set.
fn printed_by(code: &str, variables: &[(&str, &str)]) -> [String; 2] {
    let (folder, mut command) = (Folder::new(), editor());
    for (name, _) in std::env::vars().filter(|(name, _)| name == "LANG" || name.starts_with("LC_"))
    {
        command.env_remove(name);
    }
    let mut server = Server::from_command(command.envs(variables.iter().copied()));
    let text = format!("---\noutput: md_document\n---\n```{{r, echo=FALSE}}\n{code}\n```\n");
    let path = folder.write("doc.Rmd", text);
    let run = server.on(&path, "execute_cell", json!({ "index": -1 })).ok();
    server.on(&path, "render_document", json!({})).ok();
    [run, folder.read("doc.md")]
}

#[test]
#[ignore = "needs R and pandoc"]
fn text_is_utf8_whatever_locale_is_named() {
    const MISSING: &str = "xx_XX.UTF-8";
    let environments: [&[_]; 4] = [
        &[("LANG", MISSING)],
        &[("LC_ALL", MISSING), ("LANG", "C")],
        &[("LC_CTYPE", "UTF-8"), ("LC_TIME", MISSING)],
        &[("LC_ALL", "C")],
    ];
    for variables in environments {
        for printed in printed_by("x <- 'Måløy'; cat(x, nchar(x), toupper(x))", variables) {
            assert!(printed.contains("Måløy 5 MÅLØY"), "{variables:?}: {printed}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs R and pandoc"]
fn an_installed_locale_keeps_its_collation_and_formats() {
    const INSTALLED: &str = "yy_YY.UTF-8";
    let locales = Folder::new();
    std::os::unix::fs::symlink("/usr/lib/locale/C.utf8", locales.path(INSTALLED)).unwrap();
    let code = "cat(nchar('å'), Sys.getlocale('LC_COLLATE'), Sys.getlocale('LC_TIME'))";
    let environments: [&[_]; 2] =
        [&[("LC_ALL", INSTALLED)], &[("LANG", INSTALLED), ("LC_CTYPE", "xx_XX.UTF-8")]];
    for variables in environments {
        for printed in printed_by(code, &[variables, &[("LOCPATH", &locales.path(""))]].concat()) {
            assert!(printed.contains(&format!("1 {INSTALLED} {INSTALLED}")), "{printed}");
        }
    }
}

#[test]
fn the_quarto_and_pandoc_inside_rstudio_are_found() {
    let folder = Folder::new();
    let install = |name: &str, script: &str| {
        let name = format!("Applications/RStudio.app/Contents/Resources/app/quarto/bin/{name}");
        let path = folder.write(&name, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    };
    // This tool stands for pandoc, which the machine may have elsewhere too.
    install("quarto", "bundled-tool");
    let tool = format!("tools/{}/bundled-tool", std::env::consts::ARCH);
    install(&tool, "echo 'ERROR: reached the bundled tool' >&2; exit 1");
    let mut command = Command::new(env!("CARGO_BIN_EXE_rmd-editor"));
    let mut server = Server::from_command(command.env_clear().env("HOME", folder.path("")));
    let reply = server.on(&folder.write("doc.qmd", "Text\n"), "render_document", json!({})).text;
    // A Quarto that is installed on its own comes first, and renders the document.
    assert!(reply.contains("reached the bundled tool") || reply.contains("doc.html"), "{reply}");
}
