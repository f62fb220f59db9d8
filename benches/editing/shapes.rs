//! The documents that make parsers quadratic, each at one size and at ten times that.

use serde_json::{Value, json};

use crate::interfaces::Library;
use crate::{in_memory, medians, place};

const COUNT: usize = 3_000;

/// A name, and a text whose part between `«` and `»` is repeated with its number for each `§`.
const SHAPES: [(&str, &str); 30] = [
    ("Unclosed chunks", "# x\n«```{r}\nx\n»"),
    ("Mismatched fences", "# x\n«```{r}\nx\n````\n»"),
    ("Unclosed code blocks", "# x\n«~~~ x§\n```` x\n»"),
    ("Unclosed comments", "# x\n«<!-- x\n»"),
    ("Unclosed inline code", "# x\n«`{r}`` ``r `` x »"),
    ("Inline code", "---\nparams: {a: 1}\n---\n# x\n«`r params$x§` »"),
    ("Labels", "# x\n«```{r x§}\nx\n```\n»"),
    ("One label repeated", "# x\n«```{r x}\nx\n```\n»"),
    ("One label reused", "# x\n```{r x}\nx\n```\n«```{r x}\n```\n»"),
    ("Python chunks with bad options", "# x\n«```{python}\n#| a: [\nx\n```\n»"),
    ("Options in a header", "# x\n```{r x«, o§=1»}\nx\n```\n"),
    ("One option repeated", "# x\n```{r x«, echo=§»}\nx\n```\n"),
    ("Option lines", "# x\n```{r x}\n«#| o§: 1\n»x\n```\n"),
    ("R option lines", "# x\n```{r x}\n«#| o§=1,\n»#| z=1\nx\n```\n"),
    ("Different options", "# x\n«```{r, o§=1}\nx\n```\n»"),
    ("Misspelt options", "# x\n«```{r, ehco=§}\nx\n```\n»"),
    ("Header keys", "---\n«k§: x\n»---\n# x\n"),
    ("Unclosed header quotes", "---\n«k§: [\"x\n»---\n# x\n"),
    ("References", "# x\n```{r x}\nx\n```\n«\\@ref(fig:x) @fig-x§ »"),
    ("Unclosed references", "# x\n```{r x}\nx\n```\n«\\@ref(fig:x #a-id:»"),
    ("Code references", "# x\n```{r x}\nx\n```\n```{r, dependson=c('x'«, 'x'»)}\n«<<x>>\n»```\n"),
    ("Missing children", "# x\n«```{r, child='x§.Rmd'}\n```\n{{< include x§.qmd >}}\n»"),
    ("Glued headings", "# x\n«x\n# h§\n»"),
    ("Unclosed links", "# x\n```{r x}\nx\n```\n@fig-x «[a](b ![c](<d [e](f \"g »"),
    ("Unclosed attributes", "# x\n```{r x}\nx\n```\n@fig-x «[a]{b={ »\n\n«::: {a=\"\n\n»"),
    ("Unclosed tags", "# x\n```{r x}\nx\n```\n@fig-x «<a b=' <c:d »"),
    ("Unclosed math", "# x\n```{r x}\nx\n```\n@fig-x «$§ \\$ @{a »"),
    ("Nested shortcodes", "# x\n```{r x}\nx\n```\n@fig-x «{{< include »« >}}»"),
    ("Unclosed YAML blocks", "# x\n«\n--- \na: §\n<pre>\n»"),
    ("Nested divs", "# x\n«::: x\n## h§\n»"),
];

fn document(shape: &str, count: usize) -> String {
    let parts = shape.split(['«', '»']).enumerate();
    let repeated = |part: &str| (0..count).map(|n| part.replace('§', &n.to_string())).collect();
    parts.map(|(at, part)| if at % 2 == 1 { repeated(part) } else { part.to_owned() }).collect()
}

fn calls() -> [(&'static str, Value); 15] {
    [
        ("list_cells", json!({})),
        ("get_cell", json!({ "index": 0, "to_index": -1 })),
        ("find_in_rmd", json!({ "pattern": "x" })),
        ("get_chunk_options", json!({ "index": 1 })),
        ("check_document", json!({})),
        ("add_cell", json!({ "index": -1, "label": "new" })),
        ("edit_text", json!({ "old_text": "x", "new_text": "y", "replace_all": true })),
        ("delete_cell", json!({ "index": 1 })),
        ("split_cell", json!({ "index": 1, "line_offset": 1 })),
        ("merge_cells", json!({ "start_index": 1, "end_index": -1 })),
        ("set_chunk_option", json!({ "index": 1, "key": "echo", "value": "FALSE" })),
        ("remove_chunk_option", json!({ "index": 1, "key": "echo" })),
        ("set_frontmatter_key", json!({ "key": "k1", "value": "1" })),
        ("rename_chunk", json!({ "index": 1, "new_label": "renamed" })),
        ("move_section", json!({ "heading": "h1", "before": "x" })),
    ]
}

/// For each shape, the call whose time grows most. A refusal counts as a call.
pub fn growth() {
    let top = in_memory();
    println!(
        "| Shape | Worst call | ms for {COUNT} | For ten times that | Ratio |\n|---|---|--:|--:|--:|"
    );
    for (name, shape) in SHAPES {
        let texts = [COUNT, COUNT * 10].map(|count| document(shape, count));
        let mut rows = Vec::new();
        for extension in ["Rmd", "qmd"] {
            let path = place(top.path()).with_extension(extension);
            for (tool, mut arguments) in calls() {
                arguments["file_path"] = json!(path);
                let time = |text: &String| {
                    std::fs::write(&path, text).unwrap();
                    Library::new().call(tool, &arguments).0
                };
                rows.push((tool, medians(3, || texts.each_ref().map(time))));
            }
            std::fs::remove_file(path).unwrap();
        }
        let ratio = |[small, large]: [f64; 2]| large / small;
        let (tool, times) =
            rows.into_iter().max_by(|a, b| ratio(a.1).total_cmp(&ratio(b.1))).unwrap();
        let [small, large] = times.map(|seconds| seconds * 1e3);
        println!("| {name} | `{tool}` | {small:.1} | {large:.0} | {:.0} |", ratio(times));
    }
}
