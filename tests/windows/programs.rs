//! Finding programs that are not on `PATH`, and telling whether a process is alive.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, fs};

use serde_json::json;
use windows_registry::CURRENT_USER;

use crate::support::{Folder, Server, editor};

/// Copies `stand_in.c`'s program to a path below a folder.
fn install(folder: impl AsRef<Path>, name: &str) -> PathBuf {
    let stand_in = env::var_os("RMD_EDITOR_STAND_IN").expect("tests/windows/run sets this");
    let program = dunce::simplified(folder.as_ref()).join(name);
    fs::create_dir_all(program.parent().unwrap()).unwrap();
    fs::copy(stand_in, &program).unwrap();
    program
}

/// The program that rendering a document starts, and the `PATH` that it gets.
fn renderer_of(folder: &Folder, name: &str) -> (PathBuf, Vec<PathBuf>) {
    let mut command = editor();
    command.env("LOCALAPPDATA", dunce::simplified(Path::new(&folder.path("Local"))));
    command.env("STAND_IN_REPORT", folder.path("report"));
    // Not every client passes on PATHEXT.
    let mut server = Server::from_command(command.env("PATH", "").env_remove("PATHEXT"));
    let reply = server.on(&folder.write(name, "Text\n"), "render_document", json!({})).error();
    let report = fs::read_to_string(folder.path("report")).expect(&reply);
    fs::remove_file(folder.path("report")).unwrap();
    let (program, path) = report.split_once('\n').unwrap();
    (program.into(), env::split_paths(path).collect())
}

#[test]
#[ignore = "needs the stand-in, and writes to Program Files and the registry"]
fn the_newest_r_is_found_in_program_files_or_the_registry() {
    const KEY: &str = r"Software\R-core\R\99.11.0";
    let folder = Folder::new();
    let chosen = || renderer_of(&folder, "doc.Rmd").0;
    // The system sets this variable anew for each process, so the real folder must be used.
    let versions = Path::new(&env::var_os("ProgramFiles").unwrap()).join("R");
    fs::create_dir_all(&versions).unwrap();
    let [older, newer, _uninstalled] = ["R-99.9.3-", "R-99.10.0-", "R-100.0.0-"]
        .map(|name| tempfile::TempDir::with_prefix_in(name, &versions).unwrap());
    install(&older, r"bin\x64\Rscript.exe");
    let for_all = install(&newer, r"bin\x64\Rscript.exe");
    assert_eq!(chosen(), for_all);
    let for_user = install(folder.path("Local"), r"Programs\R\R-99.10.1\bin\Rscript.exe");
    assert_eq!(chosen(), for_user);

    let registered = install(folder.path("Elsewhere"), r"bin\x64\Rscript.exe");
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
    let folder = Folder::new();
    let rstudio = folder.path(r"Local\Programs\RStudio\resources\app\bin\quarto\bin");
    let (quarto, pandoc) =
        (install(&rstudio, "quarto.exe"), install(&rstudio, r"tools\pandoc.exe"));
    let (program, path) = renderer_of(&folder, "doc.qmd");
    assert_eq!(program, quarto);
    assert!(path.iter().any(|it| it.join("pandoc.exe") == pandoc), "{path:?}");
    let own = install(folder.path("Local"), r"Programs\Quarto\bin\quarto.exe");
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
