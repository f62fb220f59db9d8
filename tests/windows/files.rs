//! Saving where names ignore letter case and an open file cannot be replaced.

use std::fs::{self, File, FileTimes};
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::time::{Duration, SystemTime};

use serde_json::json;
use windows_sys::Win32::Security::Authorization::ConvertStringSecurityDescriptorToSecurityDescriptorW;
use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, GetFileSecurityW, SetFileSecurityW};

use crate::support::{Folder, Server};

const LOG: &str = "```{r log}\r\nstart\r\n```\r\n";

#[test]
fn processes_that_spell_a_path_differently_lose_no_edit() {
    let folder = Folder::new();
    let path = folder.write("Måned/Report.Rmd", LOG);
    let plain = path.trim_start_matches(r"\\?\");
    let spellings =
        [format!(r"\\?\{plain}"), plain.to_uppercase(), plain.to_lowercase().replace('\\', "/")];
    std::thread::scope(|scope| {
        for (writer, path) in spellings.iter().enumerate() {
            let mut server = Server::start();
            scope.spawn(move || {
                for number in 0..40 {
                    let arguments =
                        json!({ "chunk": "log", "source": format!("{writer}:{number}") });
                    server.on(path, "append_to_cell", arguments).ok();
                }
            });
        }
    });
    let text = folder.read("Måned/Report.Rmd");
    for writer in 0..spellings.len() {
        let lines = text.lines().filter(|line| line.starts_with(&format!("{writer}:")));
        assert!(lines.eq((0..40).map(|number| format!("{writer}:{number}"))), "{text}");
    }
    let names = fs::read_dir(folder.path("Måned")).unwrap().map(|it| it.unwrap().file_name());
    assert_eq!(names.collect::<Vec<_>>(), ["Report.Rmd"]);
}

#[test]
fn a_rename_reaches_every_file_and_is_undone_in_every_file() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let texts = |label: &str| {
        [
            format!("```{{r {label}}}\r\n1\r\n```\r\n```{{r child='parts/child.Rmd'}}\r\n```\r\n"),
            format!("```{{r}}\r\n<<{label}>>\r\n```\r\n"),
        ]
    };
    let path = folder.write("main.Rmd", &texts("old")[0]);
    folder.write("parts/child.Rmd", &texts("old")[1]);
    let on_disk = || ["main.Rmd", "parts/child.Rmd"].map(|name| folder.read(name));
    server.on(&path, "rename_chunk", json!({ "chunk": "old", "new_label": "new" })).ok();
    assert_eq!(on_disk(), texts("new"));
    server.on(&path, "undo_edit", json!({})).ok();
    assert_eq!(on_disk(), texts("old"));
    assert_eq!(folder.names(), ["main.Rmd", "parts"]);
}

#[test]
fn a_saved_file_keeps_its_attributes() {
    const HIDDEN: u32 = 0x2;
    const TEMPORARY: u32 = 0x100;
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.path("doc.Rmd");
    let file = File::options().write(true).create_new(true).attributes(HIDDEN).open(&path).unwrap();
    std::io::Write::write_all(&mut &file, LOG.as_bytes()).unwrap();
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30);
    file.set_times(FileTimes::new().set_modified(long_ago)).unwrap();
    drop(file);
    server.on(&path, "append_to_cell", json!({ "chunk": "log", "source": "x" })).ok();
    let metadata = fs::metadata(&path).unwrap();
    assert_eq!(metadata.file_attributes() & (HIDDEN | TEMPORARY), HIDDEN);
    assert!(metadata.modified().unwrap() > long_ago);
}

#[test]
#[allow(unsafe_code, reason = "access lists have no safe interface")]
fn a_saved_file_stays_private() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.Rmd", LOG);
    let wide = |text: &str| text.encode_utf16().chain([0]).collect::<Vec<_>>();
    let (name, administrators_only) = (wide(&path), wide("D:P(A;;FA;;;BA)"));
    let access_list = || {
        let (mut buffer, part) = ([0_u64; 128], DACL_SECURITY_INFORMATION);
        // SAFETY: the name ends in a NUL, and the buffer has the stated size.
        unsafe { GetFileSecurityW(name.as_ptr(), part, buffer.as_mut_ptr().cast(), 1024, &mut 0) };
        buffer
    };
    let inherited = access_list();
    let (text, mut descriptor) = (administrators_only.as_ptr(), std::ptr::null_mut());
    // SAFETY: both strings end in a NUL, and the first call fills in the descriptor.
    unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(text, 1, &mut descriptor, &mut 0);
        SetFileSecurityW(name.as_ptr(), DACL_SECURITY_INFORMATION, descriptor);
    }
    let private = access_list();
    assert_ne!(private, inherited);
    server.on(&path, "append_to_cell", json!({ "chunk": "log", "source": "x" })).ok();
    assert_eq!(access_list(), private);
}

#[test]
fn a_read_only_file_is_left_alone() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let path = folder.write("doc.Rmd", LOG);
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    let reply = server.on(&path, "append_to_cell", json!({ "chunk": "log", "source": "x" }));
    assert!(reply.error().contains("read-only"));
    assert_eq!((folder.read("doc.Rmd"), folder.names()), (LOG.into(), vec!["doc.Rmd".into()]));
}
