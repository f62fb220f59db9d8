//! The index of the prose, beside what real pandoc reads.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use expect_test::expect;
use rmd_editor::knitr::{Above, Dialect, Document, IdOwner, LinkKind};
use rmd_editor::store::documents_under;
use serde_json::{Value, json};

use crate::support::{Folder, Server, program};

/// What a reader found, with the number of times that it found it.
type Found = BTreeMap<String, isize>;

fn ours(document: &Document) -> Vec<String> {
    let text = |range: &Range<usize>| &document.text()[range.clone()];
    let headings = document.headings().iter().filter(|it| it.above != Above::Paragraph);
    let divs = document.divs().iter().map(|div| {
        let classes: Vec<_> = div.attributes.classes.iter().map(text).collect();
        format!("div {}", classes.join(" "))
    });
    // pandoc's tree does not show the ids of raw HTML and TeX, and only Quarto reads the others.
    let is_pandocs = |owner| !matches!(owner, IdOwner::Html | IdOwner::Label | IdOwner::Equation);
    let ids = document.ids().into_iter().filter(|it| is_pandocs(it.owner));
    let links = document.links().map(|link| match link.kind {
        LinkKind::Image => format!("image {}", text(&link.target)),
        _ => format!("link {}", text(&link.target)),
    });
    headings
        .map(|it| format!("heading {}", it.level))
        .chain(divs)
        .chain(ids.map(|it| format!("id {}", text(&it.range))))
        .chain(document.citations().map(|it| format!("citation {}", text(&it.key))))
        .chain(links)
        .collect()
}

/// The Markdown that knitr would hand to pandoc if no chunk had output.
fn knitted(document: &Document) -> String {
    let cell = |index| match document.chunk_at(index) {
        Some(_) => "\n",
        None => &document.text()[document.cell_range(index)],
    };
    (0..document.cells().len()).map(cell).collect()
}

fn pandocs(markdown: &str) -> Vec<String> {
    let format = "markdown-auto_identifiers-implicit_header_references-native_divs-native_spans";
    let mut pandoc = program("pandoc");
    pandoc.args(["--from", format, "--to", "json", "--quiet"]);
    let mut child = pandoc.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(markdown.as_bytes()).unwrap();
    let tree: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    let mut found = Vec::new();
    walk(&tree["blocks"], true, &mut found);
    found
}

fn walk(node: &Value, has_sections: bool, found: &mut Vec<String>) {
    if let Some(items) = node.as_array() {
        return items.iter().for_each(|item| walk(item, has_sections, found));
    }
    let (Some(kind), content) = (node["t"].as_str(), &node["c"]) else { return };
    let text = |value: &Value| value.as_str().unwrap_or_default().replace("%20", " ");
    let items = |value: &Value| value.as_array().unwrap().clone();
    let id = text(&content[usize::from(kind == "Header")][0]);
    found.extend((!id.is_empty()).then(|| format!("id {id}")));
    match kind {
        "Header" if has_sections => found.push(format!("heading {}", content[0])),
        "Div" => found.push(format!(
            "div {}",
            Vec::from_iter(items(&content[0][1]).iter().map(text)).join(" ")
        )),
        "Link" | "Image" => found.push(format!("{} {}", kind.to_lowercase(), text(&content[2][0]))),
        "Cite" => found.extend(
            items(&content[0]).iter().map(|it| format!("citation {}", text(&it["citationId"]))),
        ),
        // A figure repeats its image's caption.
        "Figure" => return walk(&content[2], false, found),
        _ => {}
    }
    walk(content, has_sections && kind == "Div", found);
}

/// What only we found, with a positive count, and what only pandoc found, with a negative one.
fn differences(text: &str) -> Found {
    let document = Document::parse(text, Dialect::RMarkdown).unwrap();
    let mut balance = Found::new();
    for (found, count) in [(ours(&document), 1), (pandocs(&knitted(&document)), -1)] {
        found.into_iter().for_each(|it| *balance.entry(it).or_default() += count);
    }
    balance.retain(|_, count| *count != 0);
    balance
}

/// Set `RMD_EDITOR_DOCUMENTS` to list the differences in other documents.
#[test]
#[ignore = "needs pandoc"]
fn pandoc_finds_the_same_in_the_corpus() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus");
    let folder = std::env::var_os("RMD_EDITOR_DOCUMENTS").map_or(corpus, PathBuf::from);
    let (mut report, mut compared) = (String::new(), 0);
    for path in documents_under(&folder).unwrap() {
        let Ok(text) = std::fs::read_to_string(&path) else { continue };
        let different = differences(&text);
        if !different.is_empty() {
            report += &format!("{}: {different:?}\n", path.display());
        }
        compared += 1;
    }
    assert!(compared > 0 && report.is_empty(), "of {compared} documents, these differ:\n{report}");
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    for name in ["prose-blocks.Rmd", "prose-inlines.Rmd"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name);
        let text = std::fs::read_to_string(path).unwrap();
        let found = |text: String| ours(&Document::parse(text, Dialect::RMarkdown).unwrap());
        let expected = found(text.clone());
        assert!(expected.len() > 10);
        assert_eq!(found(format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"))), expected);
        assert_eq!(found(text.replace('\n', "\r")), expected);
    }
}

#[test]
fn quartos_additions_are_indexed() {
    let text = "---\ntitle: '{{< meta a >}} `r 1`'\n---\n\
        See @fig-a, [@Tbl-b; @ames] and @`r key`. ![](`r path`.png){#fig-a} [x]({{< var url >}})\n\n\
        $$ y \\label{tex} (\\#eq:y) $$ {#eq-y} <a id='top'></a> `{python} 2`\n\n\
        {{< video {{< meta b >}} width=3 >}} {{{< shown >}}} {{< open\n\n\
        ```{r}\n'{{< env HOME >}}'\n```\n";
    let document = Document::parse(text, Dialect::Quarto).unwrap();
    let (all, at) = (0..text.len(), |range: &Range<usize>| &text[range.clone()]);
    let mut found = Vec::new();
    found.extend(document.citations().map(|it| format!("citation {}", at(&it.key))));
    found.extend(document.references().iter().map(|it| format!("reference {}", it.name)));
    found.extend(document.ids().iter().map(|it| format!("{:?} {}", it.owner, at(&it.range))));
    found.extend(
        document.links().map(|it| format!("{} computed={}", at(&it.target), it.is_computed)),
    );
    found.extend(
        document
            .inline_code(all.clone())
            .map(|it| format!("{}: {}", it.language, at(&it.code.range()))),
    );
    found.extend(
        document
            .shortcodes(all)
            .iter()
            .map(|it| format!("{}({}) closed={}", at(&it.name), at(&it.arguments), it.is_closed)),
    );
    expect![[r#"
        citation ames
        reference fig-a
        reference tbl-b
        Image fig-a
        Label tex
        Label eq:y
        Equation eq-y
        Html top
        `r path`.png computed=true
        {{< var url >}} computed=true
        r: 1
        r: key
        r: path
        python: 2
        meta(a) closed=true
        var(url) closed=true
        video({{< meta b >}} width=3) closed=true
        meta(b) closed=true
        open() closed=false
        env(HOME) closed=true"#]]
    .assert_eq(&found.join("\n"));
}

#[test]
fn yaml_blocks_below_the_header_are_told_from_rules_and_examples() {
    let text =
        "---\na: 1\n---\n\n---\n\nRule\n\n```\n\n---\nb: 2\n---\n```\n\n---\nc: 3\n# note\n... \n";
    let document = Document::parse(text, Dialect::Quarto).unwrap();
    assert_eq!(Vec::from_iter(document.yaml_blocks().map(|it| &text[it])), ["c: 3\n# note\n"]);
}

/// The codes of the findings about divs.
fn div_findings(text: &str) -> Vec<&'static str> {
    let findings =
        rmd_editor::check::document(&Document::parse(text, Dialect::Quarto).unwrap().into());
    findings.iter().map(|it| it.code.as_str()).collect()
}

#[test]
fn only_what_pandoc_takes_for_a_div_fence_counts() {
    for fine in [
        "- ::: note\n  a\n  :::\n",
        "Write:\n\n    ::: note\n",
        "::: is how a div starts.\n",
        "::: {.a\n  .b}\na\n:::\n",
        "::: {.note title = \"Quarto allows the spaces\"}\na\n:::\n",
        "::: {.callout-`r kind`}\na\n:::\n",
        "- ```\n  :::\n  ```\n",
    ] {
        assert_eq!(div_findings(fine), [""; 0], "{fine}");
    }
    assert_eq!(div_findings("> ::: note\n> a\n"), ["unclosed-div"]);
    assert_eq!(div_findings("::: two words\na\n:::\n"), ["stray-div-fence"]);
}

#[test]
fn a_tag_in_a_code_span_does_not_hold_a_section_back() {
    let folder = Folder::new();
    let text = "# A\n\nOpen it with `x <div>`.\n\n# B\n\nClose it with `x </div>`.\n";
    let (path, mut server) = (folder.write("doc.Rmd", text), Server::start());
    server.on(&path, "move_section", json!({ "heading": "A" })).ok();
    assert!(folder.read("doc.Rmd").starts_with("# B\n"));
    let path = folder.write("torn.Rmd", text.replace('`', ""));
    assert!(server.on(&path, "move_section", json!({ "heading": "A" })).error().contains("<div"));
}
