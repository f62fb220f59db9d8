//! `corpus/` against knitr's recorded readings and our own snapshots. See `corpus/README.md`.

use std::fs;
use std::path::Path;

use expect_test::expect_file;
use rmd_editor::knitr::{Dialect, Document};
use rmd_editor::oracle::Reading;
use rmd_editor::store::documents_under;

use crate::support::editor;

const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/corpus");

#[test]
fn we_read_what_knitr_recorded() {
    let mut compared = 0;
    for path in documents_under(Path::new(CORPUS)).unwrap() {
        // What is not UTF-8 has only the snapshot of its refusal.
        let Ok(text) = fs::read_to_string(&path) else { continue };
        let recorded = fs::read_to_string(path.with_added_extension("knitr.json"))
            .expect("run: rmd-editor compare --record corpus");
        let ours = Reading::of(&Document::parse(text, Dialect::of_path(&path).unwrap()).unwrap());
        assert_eq!(
            ours.disagreements(&serde_json::from_str(&recorded).unwrap()),
            [""; 0],
            "{path:?}"
        );
        compared += 1;
    }
    assert!(compared > 40);
}

#[test]
fn snapshots_are_current() {
    for path in documents_under(Path::new(CORPUS)).unwrap() {
        let run = |command| {
            editor()
                .arg(command)
                .arg(path.file_name().unwrap())
                .current_dir(CORPUS)
                .output()
                .unwrap()
                .stdout
        };
        let snapshot = ["parse", "outline", "check"].map(run).join(&b'\n');
        expect_file![path.with_added_extension("snap")]
            .assert_eq(&String::from_utf8(snapshot).unwrap());
    }
}

#[test]
#[ignore = "needs R"]
fn the_installed_knitr_agrees() {
    let output = editor().args(["compare", CORPUS]).output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
}

#[test]
#[ignore = "needs R"]
fn comparing_lists_a_disagreement_and_runs_no_code() {
    let folder = crate::support::Folder::new();
    let code = "file.create('ran')";
    folder.write(
        "sly.Rmd",
        format!("---\na: !expr {code}\n---\n```{{r dependson={code}}}\n{code}\n```\n"),
    );
    folder.write("slyer.Rmd", format!("T\n```{{r a=1); {code}; list(b=1}}\n```\n"));
    folder.write("breaks.Rmd", "T\n```{r}\na\r\r\nb\n```\n");
    let output = editor().arg("compare").current_dir(folder.path("")).output().unwrap();
    let expected = "./breaks.Rmd: chunk 1 code: knitr reads [\"a\",\"\",\"\",\"b\"]; we read [\"a\",\"\",\"b\"]\nDocuments compared: 3. Disagreements: 1.\n";
    assert_eq!(
        (output.status.code(), &*String::from_utf8_lossy(&output.stdout)),
        (Some(1), expected)
    );
    assert_eq!(folder.names(), ["breaks.Rmd", "sly.Rmd", "slyer.Rmd"]);
}
