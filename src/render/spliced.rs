//! The one text that an engine gets from several files, and where each of its lines came from.
//! knitr's line numbers count in that text.

use std::path::Path;
use std::sync::Arc;

use crate::project::{Expansion, Files};
use crate::syntax::BOM;
use crate::syntax::lines::lines;

#[derive(Clone, Debug, Default)]
pub(super) struct SplicedText {
    /// With `\n` after every line.
    pub text: String,
    /// For each line, the file that it comes from and its line there, from 0.
    pub origins: Vec<(Arc<Path>, usize)>,
}

impl SplicedText {
    /// A Quarto document with its includes. An unresolved one stays as written, for Quarto to report.
    pub fn of_includes(expansion: &Expansion) -> Self {
        let mut result = Self::default();
        let mut unresolved = expansion.unresolved.iter().peekable();
        // For each file that is being read, outermost first, the number of its next line.
        let mut next_lines = Vec::new();
        for (index, stretch) in expansion.stretches.iter().enumerate() {
            let origin = Arc::from(&*stretch.member.path);
            let whole = stretch.member.document.text();
            let text = whole[stretch.range.clone()].trim_start_matches(BOM);
            let mut contents: Vec<_> = lines(text).map(|line| line.content).collect();
            next_lines.resize(stretch.depth + 1, 0);
            let next_line = &mut next_lines[stretch.depth];

            // The include's own line is split between the stretches before and after it.
            let follows_include = stretch.range.start > 0;
            if stretch.range.end < whole.len() && !text.ends_with(['\n', '\r']) {
                contents.pop();
            }
            if follows_include {
                let written = unresolved.next_if(|it| it.after + 1 == index);
                // Quarto leaves one blank line after an include, and two after a nested one.
                if written.is_none() && stretch.depth > 0 {
                    result.push("", &origin, *next_line);
                }
                let line = written.map_or("", |it| &whole[it.include.range.clone()]);
                contents.splice(..contents.len().min(1), [line]);
            } else {
                *next_line = 0;
            }
            for content in contents {
                result.push(content, &origin, *next_line);
                *next_line += 1;
            }
        }
        result
    }

    /// The file into which bookdown has merged a book. It ends each chapter with a comment that
    /// names it. It also adds and drops lines, so the two texts are matched line by line.
    pub fn of_merged_book(merged: &Path, files: &dyn Files) -> Option<Self> {
        let (text, root) = (files.text(merged)?, merged.parent()?);
        let (mut result, mut pending) = (Self::default(), Vec::new());
        for line in lines(&text).map(|line| line.content) {
            pending.push(line);
            let name = line.strip_prefix("<!--chapter:end:").and_then(|it| it.strip_suffix("-->"));
            let Some(path) = name.and_then(|name| files.identify(&root.join(name))) else {
                continue;
            };
            let chapter = files.text(&path)?;
            let mut unmatched: Vec<_> = lines(chapter.trim_start_matches(BOM)).collect();
            let mut numbers = Vec::new();
            for content in pending.iter().rev() {
                unmatched.pop_if(|last| last.content == *content);
                numbers.push(unmatched.len());
            }
            let origin = Arc::from(path);
            for (content, number) in pending.drain(..).zip(numbers.into_iter().rev()) {
                result.push(content, &origin, number);
            }
        }
        Some(result)
    }

    fn push(&mut self, line: &str, origin: &Arc<Path>, number: usize) {
        self.text.extend([line, "\n"]);
        self.origins.push((Arc::clone(origin), number));
    }
}
