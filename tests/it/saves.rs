//! What happens on disk: a file is wholly old or wholly new, and no acknowledged edit is lost.

use std::fs;

use serde_json::json;

use crate::support::{Folder, Reply, Server};

fn append(server: &mut Server, path: &str, line: &str) -> Reply {
    server.on(path, "append_to_cell", json!({ "chunk": "log", "source": line }))
}

fn log(lines: &str) -> String {
    format!("```{{r log}}\n{lines}```\n")
}

#[test]
fn two_servers_lose_no_edit() {
    let folder = Folder::new();
    let path = folder.write("doc.Rmd", log(""));
    std::thread::scope(|scope| {
        for name in ["a", "b", "c"] {
            let (path, mut server) = (&path, Server::start());
            scope.spawn(move || {
                (0..60).for_each(|number| {
                    drop(append(&mut server, path, &format!("{name}{number}")).ok())
                })
            });
        }
    });
    let text = folder.read("doc.Rmd");
    for name in ["a", "b", "c"] {
        assert!(
            text.lines()
                .filter(|line| line.starts_with(name))
                .eq((0..60).map(|number| format!("{name}{number}")))
        );
    }
    assert_eq!(folder.names(), ["doc.Rmd"]);
}

#[test]
fn a_killed_server_leaves_a_whole_file_and_the_next_save_tidies_up() {
    let (folder, filler) = (Folder::new(), "filler\n".repeat(40_000));
    for round in 0..12 {
        let (path, mut server) = (folder.write("doc.Rmd", log("") + &filler), Server::start());
        let ids = [(); 30].map(|()| {
            server.start_call(
                "append_to_cell",
                json!({ "file_path": path, "index": 0, "source": "x" }),
            )
        });
        server.finish_call(&ids[0]).ok();
        std::thread::sleep(std::time::Duration::from_micros(round * 1700));
        server.process.kill().unwrap();
        server.process.wait().unwrap();
        let text = folder.read("doc.Rmd");
        let saved = text.matches("x\n").count();
        assert!(saved >= 1 && text == log(&"x\n".repeat(saved)) + &filler);
    }
    append(&mut Server::start(), &folder.path("doc.Rmd"), "y").ok();
    assert_eq!(folder.names(), ["doc.Rmd"]);
}

#[test]
fn a_change_that_keeps_size_and_time_is_seen_and_a_no_op_touches_nothing() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.Rmd", log("1\n"));
    let modified = || fs::metadata(&path).unwrap().modified().unwrap();
    let (then, _) = (modified(), server.on(&path, "list_cells", json!({})));
    folder.write("doc.Rmd", log("2\n"));
    fs::File::options().write(true).open(&path).unwrap().set_modified(then).unwrap();
    assert_eq!(server.on(&path, "get_cell", json!({ "index": 0 })).ok(), "2");
    server.on(&path, "replace_cell_source", json!({ "index": 0, "new_source": "2" })).ok();
    assert_eq!(modified(), then);
    assert!(server.on(&path, "undo_edit", json!({})).error().contains("no edit to undo"));
}

#[test]
fn undo_goes_twenty_deep_and_spares_outside_changes() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.Rmd", log(""));
    (0..22).for_each(|_| drop(append(&mut server, &path, "é").ok()));
    (0..20).for_each(|_| drop(server.on(&path, "undo_edit", json!({})).ok()));
    server.on(&path, "undo_edit", json!({})).error();
    assert_eq!(folder.read("doc.Rmd"), log("é\né\n"));

    server.on(&path, "create_rmd", json!({ "overwrite": true })).ok();
    server.on(&path, "undo_edit", json!({})).ok();
    append(&mut server, &path, "mine").ok();
    folder.write("doc.Rmd", log("é\né\nmine\ntheirs\n"));
    assert!(server.on(&path, "undo_edit", json!({})).error().contains("has changed"));
    assert_eq!(folder.read("doc.Rmd"), log("é\né\nmine\ntheirs\n"));
}

#[test]
fn what_is_not_a_readable_document_is_named_and_left_alone() {
    let (folder, mut server) = (Folder::new(), Server::start());
    fs::create_dir(folder.path("folder.Rmd")).unwrap();
    fs::File::create(folder.path("huge.Rmd")).unwrap().set_len(65 << 20).unwrap();
    let cases = [
        (folder.write("latin.Rmd", b"a\r\nb\rcaf\xe9\n"), "line 3 is not UTF-8"),
        (folder.write("wide.Rmd", b"a\0b\0"), "line 1 is not UTF-8"),
        (folder.write("notes.md", "x"), "must end in .Rmd or .qmd"),
        (folder.path("huge.Rmd"), "64 MiB"),
        (folder.path("folder.Rmd"), "not a regular file"),
        (folder.path("gone/doc.Rmd"), "does not exist"),
        ("doc.Rmd".to_owned(), "absolute"),
    ];
    for (path, cause) in cases {
        let message = server.on(&path, "add_cell", json!({ "index": 0 })).error();
        assert!(message.contains(cause) && message.starts_with(&path), "{message}");
    }
    assert!(
        server
            .on(&folder.path("gone/doc.Rmd"), "create_rmd", json!({}))
            .error()
            .contains("folder does not exist")
    );
    let odd = folder.write(&format!("日本 語/{}.QMD", "é".repeat(120)), log(""));
    append(&mut server, &odd, "x").ok();
    fs::remove_dir_all(folder.path("日本 語")).unwrap();
    assert!(append(&mut server, &odd, "x").error().contains("does not exist"));
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

    use super::*;
    use crate::support::{editor, program};

    #[test]
    fn a_save_follows_symlinks_and_keeps_permissions() {
        let (folder, mut server) = (Folder::new(), Server::start());
        let (real, link) = (folder.write("real/doc.Rmd", log("")), folder.path("link.Rmd"));
        symlink(&real, &link).unwrap();
        fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
        append(&mut server, &link, "x").ok();
        assert_eq!(
            (folder.read("real/doc.Rmd"), fs::metadata(&real).unwrap().mode() & 0o777),
            (log("x\n"), 0o640)
        );
        assert!(fs::symlink_metadata(&link).unwrap().is_symlink());
        // Both names are one document.
        server.on(&real, "undo_edit", json!({})).ok();

        fs::set_permissions(&real, fs::Permissions::from_mode(0o444)).unwrap();
        assert!(append(&mut server, &link, "x").error().contains("read-only"));
        assert!(
            server
                .on(&link, "create_rmd", json!({ "overwrite": true }))
                .error()
                .contains("read-only")
        );
        assert_eq!(folder.read("real/doc.Rmd"), log(""));
    }

    #[test]
    fn a_write_that_fails_half_way_leaves_the_old_file_and_nothing_else() {
        let folder = Folder::new();
        let path = folder.write("doc.Rmd", log(""));
        let limited =
            ["-c", "trap '' XFSZ; ulimit -f 8; exec \"$0\"", env!("CARGO_BIN_EXE_rmd-editor")];
        let mut server = Server::from_command(program("sh").args(limited));
        assert!(append(&mut server, &path, &"x".repeat(50_000)).error().contains("left as it is"));
        assert_eq!((folder.read("doc.Rmd"), folder.names()), (log(""), vec!["doc.Rmd".to_owned()]));
        append(&mut server, &path, "x").ok();
    }

    #[test]
    fn a_rename_across_more_chapters_than_there_are_file_descriptors() {
        let folder = Folder::new();
        folder.write("_bookdown.yml", "");
        let index = folder.write("index.Rmd", log("1\n"));
        let chapters: Vec<_> = (0..300).map(|number| format!("{number:03}.Rmd")).collect();
        chapters.iter().for_each(|name| drop(folder.write(name, "\\@ref(fig:log)\n")));
        let limited = ["-c", "ulimit -n 128; exec \"$0\"", env!("CARGO_BIN_EXE_rmd-editor")];
        let mut server = Server::from_command(program("sh").args(limited));
        let all_name = |label| chapters.iter().all(|it| folder.read(it).contains(label));
        server.on(&index, "rename_chunk", json!({ "chunk": "log", "new_label": "new" })).ok();
        assert!(all_name("fig:new"));
        server.on(&index, "undo_edit", json!({})).ok();
        assert!(all_name("fig:log"));
    }

    #[test]
    fn root_confines_documents_and_their_families() {
        let folder = Folder::new();
        let inside = folder.write("in/doc.Rmd", log("x\n") + "```{r child='../out.Rmd'}\n```\n");
        let outside = folder.write("out.Rmd", "```{r}\n<<log>>\n```\n");
        symlink(&outside, folder.path("in/link.Rmd")).unwrap();
        let mut server =
            Server::from_command(editor().args(["serve", "--root", &folder.path("in")]));
        for path in [
            outside,
            folder.path("in/link.Rmd"),
            folder.path("in/../out.Rmd"),
            folder.path("inner.Rmd"),
            folder.path("no/a.Rmd"),
        ] {
            assert!(
                server.on(&path, "list_cells", json!({})).error().contains("outside"),
                "{path}"
            );
            assert!(
                server
                    .on(&path, "create_rmd", json!({ "overwrite": true }))
                    .error()
                    .contains("outside")
            );
        }
        let rename = json!({ "chunk": "log", "new_label": "new" });
        assert!(server.on(&inside, "rename_chunk", rename).error().contains("cannot be read"));
        assert_eq!(folder.read("out.Rmd"), "```{r}\n<<log>>\n```\n");
    }
}
