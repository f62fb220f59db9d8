//! What a language server would ask of the library: an outline, references, diagnostics, and an
//! edit as replacements, all at UTF-16 positions.
//!
//! ```sh
//! cargo run --no-default-features --example language_server
//! ```

use std::error::Error;
use std::ops::Range;

use rmd_editor::edit::{self, TextEdit};
use rmd_editor::knitr::{Dialect, Document};
use rmd_editor::project::Family;
use rmd_editor::syntax::{Encoding, LineIndex};

const TEXT: &str = r"# Harvest 🍏

🍏 See \@ref(fig:yield) and \@ref(fig:frost).

```{r yield, mesage=FALSE}
plot(trees)
```
";

fn main() -> Result<(), Box<dyn Error>> {
    // `Survey::family` would also bring in children and the rest of a book.
    let family =
        Family::alone("report.Rmd".into(), Document::parse(TEXT, Dialect::RMarkdown)?.into());
    let (document, lines) = (family.document(), LineIndex::new(TEXT));
    let show = |range: Range<usize>, what: String| {
        let [start, end] = [range.start, range.end].map(|at| lines.position(at, Encoding::Utf16));
        println!("{}:{}-{}:{} {what}", start.line, start.column, end.line, end.column);
    };

    for heading in document.headings() {
        show(
            heading.range.start..heading.section_end,
            format!("section {}", &TEXT[heading.title.clone()]),
        );
    }
    for placed in document.chunks() {
        show(
            document.cell_range(placed.index),
            format!("chunk {}", placed.chunk.label().unwrap_or("(unnamed)")),
        );
    }
    for reference in document.references() {
        show(reference.range, format!("reference to {}", reference.name));
    }
    for finding in rmd_editor::check::family(&family) {
        show(finding.range, format!("{}: {}", finding.code.as_str(), finding.message));
    }
    for renamed in edit::rename_chunk(&family, 1, "crop")? {
        for TextEdit { range, text } in TextEdit::diff(TEXT, renamed.edited.document.text()) {
            show(range, format!("becomes {text:?}"));
        }
    }
    Ok(())
}
