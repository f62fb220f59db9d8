//! Finding programs that are not on `PATH`, and telling whether a process is alive.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, fs};

use serde_json::json;
use windows_registry::CURRENT_USER;

use crate::support::{Folder, Server, editor};

/// Puts `stand_in.c`'s program at a path in the folder.
fn install(folder: &Folder, name: &str) -> PathBuf {
    let program =
        fs::read(env::var_os("RMD_EDITOR_STAND_IN").expect("tests/windows/run sets this"));
    dunce::simplified(Path::new(&folder.write(name, program.unwrap()))).to_owned()
}

/// The program that rendering a document starts, and the `PATH` that it gets.
fn renderer_of(folder: &Folder, name: &str) -> (PathBuf, Vec<PathBuf>) {
    let mut command = editor();
    for (variable, name) in [
        ("ProgramFiles", "Program Files"),
        ("LOCALAPPDATA", "Local"),
        ("STAND_IN_REPORT", "report"),
    ] {
        command.env(variable, dunce::simplified(Path::new(&folder.path(name))));
    }
    // Clients built on the TypeScript SDK do not pass on PATHEXT.
    let mut server = Server::from_command(command.env("PATH", "").env_remove("PATHEXT"));
    let reply = server.on(&folder.write(name, "Text\n"), "render_document", json!({})).error();
    let report = fs::read_to_string(folder.path("report")).expect(&reply);
    let (program, path) = report.split_once('\n').unwrap();
    (program.into(), env::split_paths(path).collect())
}

#[test]
#[ignore = "needs the stand-in, and writes to the registry"]
fn the_newest_r_is_found_in_program_files_or_the_registry() {
    let folder = Folder::new();
    let chosen = || renderer_of(&folder, "doc.Rmd").0;
    install(&folder, r"Program Files\R\R-4.9.3\bin\x64\Rscript.exe");
    folder.write(r"Program Files\R\R-5.0.0\left by the uninstaller", "");
    let for_all = install(&folder, r"Program Files\R\R-4.10.0\bin\x64\Rscript.exe");
    assert_eq!(chosen(), for_all);
    let for_user = install(&folder, r"Local\Programs\R\R-4.10.1\bin\Rscript.exe");
    assert_eq!(chosen(), for_user);

    const KEY: &str = r"Software\R-core\R\4.11.0";
    let registered = install(&folder, r"Elsewhere\bin\x64\Rscript.exe");
    let home = registered.ancestors().nth(3).unwrap().to_str().unwrap();
    CURRENT_USER.create(KEY).unwrap().set_string("InstallPath", home).unwrap();
    let with_registry = chosen();
    fs::remove_dir_all(home).unwrap();
    let with_stale_key = chosen();
    CURRENT_USER.remove_tree(KEY).unwrap();
    assert_eq!([with_registry, with_stale_key], [registered, for_user]);
}

#[test]
#[ignore = "needs the stand-in"]
fn the_quarto_and_pandoc_inside_rstudio_are_found_unless_there_are_others() {
    const RSTUDIO: &str = r"Program Files\RStudio\resources\app\bin\quarto\bin";
    let folder = Folder::new();
    let quarto = install(&folder, &format!(r"{RSTUDIO}\quarto.exe"));
    let pandoc = install(&folder, &format!(r"{RSTUDIO}\tools\pandoc.exe"));
    let (program, path) = renderer_of(&folder, "doc.qmd");
    assert_eq!(program, quarto);
    assert!(path.iter().any(|it| it.join("pandoc.exe") == pandoc), "{path:?}");
    let own = install(&folder, r"Local\Programs\Quarto\bin\quarto.exe");
    assert_eq!(renderer_of(&folder, "doc.qmd").0, own);
}

#[test]
fn a_console_is_on_offer_only_while_its_process_lives() {
    let folder = Folder::new();
    // Any process that waits will do for a console.
    let mut console = editor().stdin(Stdio::piped()).spawn().unwrap();
    let host = env::var("COMPUTERNAME").unwrap();
    let peer = json!({ "pid": console.id(), "host": host, "folder": "somewhere" });
    folder.write(r".rmd-editor-consoles\mailbox\process.json", peer.to_string());
    let mut server = Server::from_command(editor().env("USERPROFILE", folder.path("")));
    let path = folder.write("doc.Rmd", "```{r}\n1\n```\n");
    let mut offers = || server.on(&path, "attach_session", json!({ "target": "1" })).error();
    assert!(offers().contains("in somewhere"));
    console.kill().unwrap();
    console.wait().unwrap();
    assert!(!offers().contains("in somewhere"));
}
