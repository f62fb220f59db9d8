//! The real documents, and documents of any size drawn from their cells.

use std::path::{Path, PathBuf};

use rmd_editor::edit;
use rmd_editor::knitr::{Cell, Dialect, Document};
use rmd_editor::project::Engine;
use rmd_editor::store::documents_under;

/// What the calls work on, in the middle of each drawn document.
const PROBES: &str = "\n# Probe one\n\nSee \\@ref(fig:probe).\n\n```{r probe, echo=FALSE}\nprobe_value <- 1\nplot(probe_value)\n```\n\n```{r}\nprobe_value\n```\n\n# Probe two\n\n";

pub struct Inputs {
    pub paths: Vec<PathBuf>,
    pub texts: Vec<String>,
    /// The cells that mean the same wherever they stand.
    cells: Vec<Cell>,
}

impl Inputs {
    pub fn read(folder: &Path) -> Self {
        let read = |path: PathBuf| Some((std::fs::read_to_string(&path).ok()?, path));
        let (texts, paths): (Vec<_>, Vec<_>) =
            documents_under(folder).unwrap().into_iter().filter_map(read).unzip();
        let documents = texts.iter().map(|text| Document::parse(text, Dialect::RMarkdown).unwrap());
        let stands_alone = |cell: &Cell| match cell.as_chunk() {
            Some(chunk) => {
                cell.source().ends_with("```\n")
                    && chunk.options().get("child").or(chunk.options().get("file")).is_none()
            }
            None => {
                cell.source().ends_with('\n')
                    && !["```", "~~~", "<!--", ":::"].iter().any(|it| cell.source().contains(it))
            }
        };
        let cells = documents
            .filter(|it| it.stops().is_empty())
            .flat_map(|it| it.cells().to_vec())
            .filter(stands_alone)
            .collect();
        Self { paths, texts, cells }
    }

    /// Every fifth real document, with the probes after it unless it ends inside a chunk.
    pub fn with_probes(&self) -> impl Iterator<Item = String> {
        let has_probe = |text: &String| {
            let document = Document::parse(text, Dialect::RMarkdown).unwrap();
            document.chunks().any(|it| it.chunk.label() == Some("probe"))
        };
        self.texts.iter().step_by(5).map(|text| format!("{text}\n{PROBES}")).filter(has_probe)
    }

    /// A valid document of about that size: prose and chunks in turn, drawn at random.
    pub fn document(&self, bytes: usize) -> String {
        let mut random = fastrand::Rng::with_seed(bytes as u64);
        let (mut text, mut probes, mut count) =
            ("---\ntitle: Drawn\noutput: html_document\n---\n\n".to_owned(), Some(PROBES), 0);
        while text.len() < bytes {
            let cell = random.choice(&self.cells).unwrap();
            if cell.as_chunk().is_some() != (count % 2 == 1) || cell.source().len() > bytes / 10 {
                continue;
            }
            count += 1;
            text += &match cell.as_chunk().and_then(|it| it.label()) {
                Some(_) => relabelled(cell, &format!("chunk-{count}")),
                None => cell.source(),
            };
            text.extend(probes.take_if(|_| text.len() > bytes / 2));
        }
        text
    }
}

fn relabelled(cell: &Cell, label: &str) -> String {
    let alone = Document::parse(format!("\n{}", cell.source()), Dialect::RMarkdown).unwrap();
    edit::set_option(&alone, 1, "label", label, Engine::Knitr)
        .map(|it| it.document.text().to_owned())
        .unwrap_or_default()
}
