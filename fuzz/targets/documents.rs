//! Any bytes as a document, as chunk options and as YAML, with edits on each, under the same
//! assertions as the seeded property tests. See `docs/development.md`.

#![no_main]

#[path = "../../tests/it/properties/edits.rs"]
mod edits;
#[path = "../../tests/it/properties/generate.rs"]
mod generate;

use arbitrary::{Result, Unstructured};
use rmd_editor::edit;
use rmd_editor::knitr::{Dialect, Document};
use rmd_editor::project::Engine;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The first bytes make the choices, so that a plain document is a useful seed.
    let (choices, text) = bytes.split_at(bytes.len().min(48));
    let _ = exercise(&mut Unstructured::new(choices), text);
});

fn exercise(u: &mut Unstructured, bytes: &[u8]) -> Result<()> {
    let given = String::from_utf8_lossy(bytes);
    let text = match u.int_in_range(0..=5)? {
        0 => generate::document(&mut Unstructured::new(bytes))?,
        1 => format!("---\n{given}\n---\n"),
        2 => format!("T\n```{{r {given}}}\nx\n```\n"),
        3 => format!("T\n```{{r}}\n#| {}\nx\n```\n", given.replace('\n', "\n#| ")),
        _ => given.to_string(),
    };
    let dialect = *u.choose(&[Dialect::RMarkdown, Dialect::Quarto])?;
    let mut document = Document::parse(text, dialect).unwrap();
    edits::verify_reading(&document);
    if u.ratio(1, 4)? {
        let (key, value) = given.split_once('\n').unwrap_or(("key", &given));
        let plain = Document::parse("---\na: 1\n---\n```{r}\n#| b: 2\n```\n", dialect).unwrap();
        let _ = (
            edit::set_option(&plain, 0, key, value, Engine::Jupyter),
            edit::set_option(&plain, 0, "label", key, Engine::Knitr),
            edit::set_key(&plain, &[], key, value),
        );
    }
    for _ in 0..3 {
        document = edits::Edit::arbitrary(u, &document)?.verify(&document).unwrap_or(document);
    }
    Ok(())
}
