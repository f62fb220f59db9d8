//! The project model against real Quarto, and broken settings.

mod agreement;
mod generate;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rmd_editor::project::ProjectKind;
use rmd_editor::store::Store;
use serde_json::{Value, json};

use self::generate::Generated;
use crate::support::{Folder, Server, editor, quarto};

fn seeds(default: u64) -> std::ops::Range<u64> {
    0..std::env::var("RMD_EDITOR_SEEDS").map_or(default, |it| it.parse().unwrap())
}

fn inspect(path: &str, project: &Generated) -> Value {
    let output =
        quarto().args(["inspect", path]).current_dir(project.folder.path("")).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{errors}\n{}", project.listing))
}

#[test]
#[ignore = "needs Quarto"]
fn our_reading_of_generated_projects_equals_quarto_inspect() {
    for seed in seeds(20) {
        let (project, store) = (Generated::new(seed), Store::default());
        let (survey, mut whole) = (store.survey(), None);
        for name in &project.documents {
            let location = store.locate(Path::new(&project.folder.path(name))).unwrap();
            let context = survey.context(&location.path, &store.open(&location).unwrap());
            let (theirs, about) =
                (inspect(name, &project), format!("{name} of {}", project.listing));
            assert_eq!(theirs["engines"], json!([context.engine.name()]), "{about}");

            let formats = theirs["formats"].as_object().unwrap();
            // A book has no format at all if it asks only for slides.
            if let Some(first) = formats.keys().next() {
                assert_eq!(first, &context.settings.formats()[0], "{about}");
            }
            for (number, format) in context.settings.formats().iter().enumerate() {
                // A book or a website drops the formats that it cannot make.
                let Some(format) = formats.get(format) else { continue };
                let ours = context.settings.for_format(number);
                for key in
                    ["eval", "warning", "error", "echo", "fig-width", "fig-height", "fig-dpi"]
                {
                    let value = ours.execute_option(key).unwrap().to_json(|_| Value::Null);
                    assert_eq!(value, format["execute"][key], "{key} in {about}");
                }
                let knitr =
                    ours.get(&["knitr"]).map_or(Value::Null, |it| it.to_json(|_| Value::Null));
                assert_eq!(knitr, format["metadata"]["knitr"], "{about}");
            }

            // Its list of cells follows nested includes otherwise than a render does.
            let starts = context.expansion.stretches.iter().filter(|it| it.range.start == 0);
            let included: Vec<_> =
                starts.filter_map(|it| Some(json!(it.included_as.as_ref()?.0))).collect();
            let files = theirs["fileInformation"].as_object().unwrap().values();
            let includes = files.flat_map(|it| it["includeMap"].as_array().unwrap());
            assert_eq!(
                included,
                includes.map(|it| it["target"].clone()).collect::<Vec<_>>(),
                "{about}"
            );

            let Some(ours) = survey.quarto_project_of(&location.path) else { continue };
            let whole = whole.get_or_insert_with(|| inspect(".", &project));
            let inputs: BTreeSet<PathBuf> =
                serde_json::from_value(whole["files"]["input"].clone()).unwrap();
            assert_eq!(whole["dir"], json!(ours.root), "{about}");
            assert_eq!(inputs, ours.documents(survey.files()).into_iter().collect(), "{about}");
            assert_eq!(inputs.contains(&location.path), context.rendering_project().is_some());
        }
    }
}

#[test]
fn the_nearest_marker_decides_the_root_and_the_order() {
    let folder = Folder::new();
    let markers = [
        ("study.Rproj", ""),
        ("pkg/DESCRIPTION", "Package: tides\n"),
        ("locked/renv.lock", "{}"),
        ("book/_bookdown.yml", "rmd_subdir: true\n"),
        ("site/_site.yml", "name: s\n"),
        ("web/_quarto.yaml", "project: {render: [z.qmd, '*.qmd', '!drafts/']}\n"),
    ];
    markers.iter().for_each(|(name, text)| drop(folder.write(name, text)));
    let projects = [
        (ProjectKind::Package, "pkg", &["vignettes/a.Rmd"][..]),
        (ProjectKind::Renv, "locked", &["notes/a.qmd"]),
        (ProjectKind::Bookdown, "book", &["index.Rmd", "01.Rmd", "parts/02.Rmd"]),
        (ProjectKind::RMarkdownSite, "site", &["index.Rmd", "about.Rmd"]),
        (ProjectKind::Quarto, "web", &["z.qmd", "a.qmd", "posts/b.qmd"]),
    ];
    for unlisted in ["book/_part.Rmd", "site/README.Rmd", "web/drafts/c.qmd", "web/_x.qmd"] {
        folder.write(unlisted, "");
    }
    let store = Store::default();
    for (kind, root, names) in projects {
        let paths: Vec<PathBuf> =
            names.iter().map(|name| folder.write(&format!("{root}/{name}"), "").into()).collect();
        let survey = store.survey();
        let project = survey.project_of(paths.last().unwrap());
        assert_eq!((project.kind, &project.root), (kind, &folder.path(root).into()));
        assert_eq!(project.documents(survey.files()), paths);
    }
    let project = store.survey().project_of(Path::new(&folder.write("loose/a.Rmd", "")));
    assert_eq!((project.kind, &project.root), (ProjectKind::RStudio, &folder.path("").into()));
}

#[test]
#[ignore = "needs Quarto"]
fn below_a_hidden_folder_only_named_files_inherit_as_in_quarto() {
    let (folder, store) = (Folder::new(), Store::default());
    let path = folder.write(".hidden/doc.qmd", "Text\n");
    for (render, format) in [("", "html"), ("render: [doc.qmd]", "gfm")] {
        folder.write(".hidden/_quarto.yml", format!("project: {{{render}}}\nformat: gfm\n"));
        let output = quarto().args(["inspect", &path]).output().unwrap();
        let theirs: Value = serde_json::from_slice(&output.stdout).unwrap();
        let document = store.open(&store.locate(Path::new(&path)).unwrap()).unwrap();
        assert!(theirs["formats"][format].is_object());
        assert_eq!(
            store.survey().context(Path::new(&path), &document).settings.formats(),
            [format]
        );
    }
}

#[test]
fn the_outline_marks_what_the_project_switches_off() {
    let folder = Folder::new();
    folder.write("_quarto.yml", "project:\n  type: default\n");
    folder.write("_quarto-quick.yml", "\u{feff}execute:\r\n  eval: false");
    let text = "```{python}\n1\n```\n```{python}\n#| eval: true\n2\n```\n```{bash}\n#| eval: true\nls\n```\n";
    let path = folder.write("part/doc.qmd", text);
    let skipped = |profile: &str| {
        let mut server = Server::from_command(editor().env("QUARTO_PROFILE", profile));
        let outline = server.on(&path, "list_cells", json!({})).ok();
        outline.lines().map(|line| line.contains("[not evaluated]")).collect::<Vec<_>>()
    };
    assert_eq!(skipped(""), [false, false, true]);
    assert_eq!(skipped("quick"), [true, false, true]);
}

#[test]
fn a_nested_include_counts_from_the_outermost_document() {
    let (folder, mut server) = (Folder::new(), Server::start());
    let main = folder.write("main.qmd", "{{< include sub/_a.qmd >}}\n");
    let part = folder.write("sub/_a.qmd", "{{< include _b.qmd >}}\n");
    folder.write("sub/_b.qmd", "Beside the part, where Quarto does not look.\n");
    let mut check = |path| server.on(path, "check_document", json!({})).ok();
    assert!(check(&main).contains("in _a.qmd, the file `_b.qmd` does not exist"));
    assert!(check(&part).contains("[missing-file]"));
    folder.write("_b.qmd", "Found.\n");
    assert_eq!([check(&main), check(&part)], ["No problems found."; 2]);
}

#[test]
fn broken_settings_are_named_with_their_line_and_editing_goes_on() {
    let cases = [
        ("_quarto.yml", "part/doc.qmd"),
        ("_quarto-quick.yml", "part/doc.qmd"),
        ("_more.yml", "part/doc.qmd"),
        ("part/_metadata.yml", "part/doc.qmd"),
        ("_bookdown.yml", "doc.Rmd"),
        ("_output.yml", "doc.Rmd"),
        ("_site.yml", "doc.Rmd"),
    ];
    for (broken, document) in cases {
        let (folder, mut server) = (Folder::new(), Server::start());
        folder.write("_quarto.yml", "profile: {default: quick}\nmetadata-files: [_more.yml]\n");
        let place = format!("{}, line 3", folder.write(broken, "a: 1\nb: 2\n c: 3\n"));
        let path = folder.write(document, "See @fig-elsewhere.\n\n```{r}\n1\n```\n");
        let findings = server.on(&path, "check_document", json!({})).ok();
        assert!(
            findings.lines().count() == 1 && findings.contains("[invalid-settings]"),
            "{findings}"
        );
        assert!(findings.contains(&place), "{findings}");
        server.on(&path, "add_cell", json!({ "index": -1, "label": "new" })).ok();
    }
}
