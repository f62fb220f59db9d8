//! The cases of `tests/cases/*.jsonl`: a document, one call, and what must then hold.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{Folder, Reply, Server};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    doc: Option<String>,
    name_on_disk: Option<String>,
    tool: String,
    args: Value,
    /// An error, with the file unchanged, and the words that tell which refusal it is.
    refused: Option<String>,
    /// The file's exact text, or the texts that it may have.
    after: Option<String>,
    after_any: Option<Vec<String>>,
    /// The exact reply, or fragments of it in any letter case.
    reply: Option<String>,
    #[serde(default)]
    reply_has: Vec<String>,
    /// The label that the reply shows: null for none.
    #[serde(default = "unstated")]
    label: Value,
    /// Each cell's type and text.
    cells: Option<Vec<(String, String)>>,
}

fn unstated() -> Value {
    false.into()
}

#[test]
fn every_case_holds() {
    let (mut server, mut faults, mut count) = (Server::start(), Vec::new(), 0);
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap() {
        for line in std::fs::read_to_string(file.unwrap().path()).unwrap().lines() {
            let case: Case = serde_json::from_str(line).unwrap();
            faults.extend(fault(&mut server, &case).map(|fault| format!("{}: {fault}", case.name)));
            count += 1;
        }
    }
    assert!(count > 450 && faults.is_empty(), "of {count} cases:\n{}", faults.join("\n"));
}

fn fault(server: &mut Server, case: &Case) -> Option<String> {
    let (folder, name) = (Folder::new(), case.name_on_disk.as_deref().unwrap_or("doc.Rmd"));
    let path = case.doc.as_ref().map_or_else(|| folder.path(name), |doc| folder.write(name, doc));
    let Reply { text, is_error, .. } = server.on(&path, &case.tool, case.args.clone());
    let after = std::fs::read_to_string(&path).ok();
    let label = text.lines().find_map(|line| line.strip_prefix("label: ")).unwrap_or_default();
    let holds = [
        case.refused.as_ref().map_or(!is_error, |words| is_error && text.contains(words)),
        !is_error || after == case.doc,
        case.after.is_none() || after == case.after,
        case.after_any
            .as_ref()
            .is_none_or(|any| after.as_ref().is_some_and(|after| any.contains(after))),
        case.reply.as_ref().is_none_or(|reply| *reply == text),
        case.reply_has
            .iter()
            .all(|fragment| text.to_lowercase().contains(&fragment.to_lowercase())),
        match &case.label {
            Value::Null => label.starts_with("(none"),
            Value::String(wanted) => label == wanted || label.starts_with(&format!("{wanted} (")),
            _ => true,
        },
        case.cells.as_ref().is_none_or(|wanted| *wanted == cells(server, &path)),
        folder.names().len() <= 1,
    ];
    holds.contains(&false).then(|| format!("the reply is {text:?} and the file {after:?}"))
}

fn cells(server: &mut Server, path: &str) -> Vec<(String, String)> {
    let outline = server.on(path, "list_cells", json!({})).ok();
    let kinds = outline
        .lines()
        .filter(|line| line.starts_with('['))
        .filter_map(|line| line.split(' ').nth(1));
    let cell = |(index, kind): (usize, &str)| {
        (kind.to_owned(), server.on(path, "get_cell", json!({ "index": index })).ok())
    };
    kinds.enumerate().map(cell).collect()
}
