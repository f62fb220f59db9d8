//! What a long session leaves in memory, and how `check` grows with a folder.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::inputs::Inputs;
use crate::interfaces::{Interface, Mcp, editor};
use crate::{in_memory, medians, place, seconds};

pub fn memory(inputs: &Inputs) {
    println!(
        "| Documents listed, edited and deleted | Resident MB at the end | Peak |\n|---|--:|--:|"
    );
    for (name, count, bytes) in [("2,000 of 19 KB", 2000, 19_000), ("40 of 5 MB", 40, 5_000_000)] {
        let (top, text, mut server) = (in_memory(), inputs.document(bytes), Mcp::start(editor()));
        for number in 0..count {
            let path = place(top.path()).with_file_name(format!("{number}.Rmd"));
            fs::write(&path, &text).unwrap();
            server.time("list_cells", &json!({ "file_path": path }));
            let edit = json!({ "file_path": path, "chunk": "probe", "source": "x" });
            server.time("append_to_cell", &edit);
            fs::remove_file(&path).unwrap();
        }
        println!("| {name} | {:.0} | {:.0} |", server.memory("VmRSS:"), server.memory("VmHWM:"));
    }
}

pub fn folders(inputs: &Inputs) {
    let counts = [400, 800, 1600];
    println!(
        "| `check`, ms | 400 documents | 800 | 1,600 | 1,600 beside 400 |\n|---|--:|--:|--:|--:|"
    );
    for (name, extension, settings) in [
        ("A plain folder", "Rmd", None),
        ("A bookdown book", "Rmd", Some("_bookdown.yml")),
        ("A Quarto book", "qmd", Some("_quarto.yml")),
    ] {
        let tops = counts.map(|count| {
            let top = in_memory();
            fill(place(top.path()).parent().unwrap(), inputs, count, extension, settings);
            top
        });
        let check = |top: &tempfile::TempDir| {
            seconds(|| drop(editor().args(["check", "--json"]).arg(top.path()).output().unwrap()))
        };
        let [small, middle, large] = medians(5, || tops.each_ref().map(check)).map(|it| it * 1e3);
        println!("| {name} | {small:.0} | {middle:.0} | {large:.0} | {:.1} |", large / small);
    }
}

/// The same 400 real documents again and again, so that the size grows as the count does.
fn fill(folder: &Path, inputs: &Inputs, count: usize, extension: &str, settings: Option<&str>) {
    let names: Vec<_> = (0..count).map(|number| format!("{number:04}.{extension}")).collect();
    for (name, text) in names.iter().zip(inputs.texts.iter().take(400).cycle()) {
        fs::write(folder.join(name), text).unwrap();
    }
    let book = format!("project: {{type: book}}\nbook:\n  chapters: [{}]\n", names.join(", "));
    settings.into_iter().for_each(|name| fs::write(folder.join(name), &book).unwrap());
}
