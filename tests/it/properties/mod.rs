//! Seeded properties of the library. `RMD_EDITOR_SEEDS` asks for more rounds, and
//! `RMD_EDITOR_DOCUMENTS` names a folder of documents to use instead of `corpus/`.

mod edits;
mod generate;

use std::path::PathBuf;

use arbitrary::Unstructured;
use rmd_editor::edit::{self, Refusal};
use rmd_editor::knitr::{Dialect, Document};
use rmd_editor::store::documents_under;

use self::edits::{Edit, verify_reading};
use crate::support::{Folder, editor};

fn seeds(default: u64) -> impl Iterator<Item = Vec<u8>> {
    let count = std::env::var("RMD_EDITOR_SEEDS").map_or(default, |it| it.parse().unwrap());
    (0..count).map(noise)
}

fn noise(seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; 4096];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn generated(u: &mut Unstructured) -> Document {
    let dialect = if u.ratio(1, 4).unwrap() { Dialect::Quarto } else { Dialect::RMarkdown };
    Document::parse(generate::document(u).unwrap(), dialect).unwrap()
}

/// Each version that a run of random edits saves, after verifying it.
fn versions(first: Document, u: &mut Unstructured, edits: usize) -> Vec<Document> {
    let mut versions = vec![first];
    for _ in 0..edits {
        let last = versions.last().unwrap();
        let next = Edit::arbitrary(u, last).unwrap().verify(last);
        versions.extend(next.filter(|next| next.text() != last.text()));
    }
    versions
}

fn real_documents() -> impl Iterator<Item = Document> {
    let folder =
        std::env::var_os("RMD_EDITOR_DOCUMENTS").map_or(PathBuf::from("corpus"), PathBuf::from);
    documents_under(&folder).unwrap().into_iter().filter_map(|path| {
        Some(
            Document::parse(std::fs::read_to_string(&path).ok()?, Dialect::of_path(&path)?)
                .unwrap(),
        )
    })
}

#[test]
fn any_text_round_trips() {
    for bytes in seeds(3000) {
        let document = generated(&mut Unstructured::new(&bytes));
        verify_reading(&document);
        // Swapping characters about gives text that no generator thought of.
        let mut chars: Vec<_> =
            document.text().chars().chain("\0`{}\"'\\#|:\r😀".chars()).collect();
        let count = chars.len();
        bytes.rchunks(2).take(8).for_each(|at| {
            chars.swap(usize::from(at[0]) % count, count - 1 - usize::from(at[1]) % count)
        });
        verify_reading(&Document::parse(String::from_iter(chars), document.dialect()).unwrap());
    }
}

#[test]
fn any_edit_is_as_meant_or_refused() {
    let (mut rounds, mut saved) = (0, 0);
    for bytes in seeds(2000) {
        let u = &mut Unstructured::new(&bytes);
        saved += versions(generated(u), u, 8).len() - 1;
        rounds += 1;
    }
    assert!(saved > 3 * rounds, "only {saved} edits were not refused");
}

#[test]
fn setting_and_removing_a_key_restores_the_bytes() {
    let mut restored = 0;
    for document in real_documents().filter(|it| it.front_matter().is_some()) {
        verify_reading(&document);
        match edit::set_key(&document, &[], "unheard-of", "[1, 2]") {
            Ok(set) => assert_eq!(
                edit::remove_key(&set.document, &[], "unheard-of").unwrap().document.text(),
                document.text()
            ),
            Err(Refusal::HeaderNotKeys) => continue,
            Err(refusal) => panic!("{refusal}\n{}", document.text()),
        }
        restored += 1;
    }
    assert!(restored > 10);
}

#[track_caller]
fn assert_knitr_agrees(documents: impl Iterator<Item = Document>) {
    let folder = Folder::new();
    // R makes three line breaks of `\r\r\n`, as docs/limits.md says.
    let documents: Vec<_> = documents.filter(|it| !it.text().contains("\r\r\n")).collect();
    for (number, document) in documents.iter().enumerate() {
        folder.write(
            &format!(
                "{number}.{}",
                if document.dialect() == Dialect::Quarto { "qmd" } else { "Rmd" }
            ),
            document.text(),
        );
    }
    let output = editor().arg("compare").current_dir(folder.path("")).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    // One line for each kind of disagreement is enough to start on.
    let mut kinds = std::collections::HashSet::new();
    let lines = report.lines().filter(|line| {
        kinds.insert(line.split_once(": ").map(|it| it.1.replace(char::is_numeric, "")))
    });
    let explain = |line: &str| {
        Some(format!(
            "{line}\n{:?}\n",
            documents[line.split(['/', '.']).nth(2)?.parse::<usize>().ok()?].text()
        ))
    };
    let expected = format!("Documents compared: {}. Disagreements: 0.\n", documents.len());
    assert!(
        report == expected,
        "{}{output:.300?}",
        lines.filter_map(explain).take(20).collect::<String>(),
        output = output.stderr
    );
}

#[test]
#[ignore = "needs R"]
fn knitr_agrees_on_generated_documents_and_their_edits() {
    assert_knitr_agrees(seeds(1200).flat_map(|bytes| {
        let u = &mut Unstructured::new(&bytes);
        versions(generated(u), u, 6)
    }));
}

#[test]
#[ignore = "needs R"]
fn knitr_agrees_after_long_runs_of_edits() {
    let edited = real_documents().zip(0..).map(|(first, seed)| {
        let rounds = (0..4).map(|round| noise(seed * 4 + round));
        rounds.fold(first, |document, bytes| {
            versions(document, &mut Unstructured::new(&bytes), 25).pop().unwrap()
        })
    });
    assert_knitr_agrees(edited);
}

#[test]
fn any_mix_of_markdown_marks_gives_ranges_inside_the_text() {
    let marks: Vec<_> = "[|]|(|)|![|{|}|{#a|.b|k=|id=|\"|'|@|@{|fig-é|é|\\|$|$$|`|``|`r |```|~~~|<|>|<a |\
        <div>|<!--|-->|<pre|</pre>|{{<|>}}|{{{<|:|:::|# |- |---|===|\\begin{a}|\\end{a}|\\#a:b)| |    |\t|\
        \n|\n\n|\r|\r\n|\n```{r}\n|\n```\n|a: b|[^"
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..5_000 {
        let text: String =
            (0..random.usize(1..40)).map(|_| marks[random.usize(..marks.len())]).collect();
        verify_reading(&Document::parse(text, Dialect::Quarto).unwrap());
    }
}
