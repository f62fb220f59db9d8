//! All that one call's code prints and draws, in bounded memory.
//!
//! What does not fit in a reply goes to files in a private folder, which is only made if need be.
//! This writes files and decodes images, so large outputs must be taken in off the async thread.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anstream::adapter::StripBytes;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::images::{self, Picture};
use crate::kernel::Output;
use crate::process::{Capped, Scratch};

/// How much output a reply shows.
pub(super) const TEXT_CHARS: usize = 10_000;
const TEXT_BYTES: usize = 4 * TEXT_CHARS;
const PLOTS: usize = 6;
/// For all the plots of a reply. In Base64, and with the text and errors, that is under 1 MB.
const PLOT_BYTES: usize = 540_000;
/// How much of that is held back for each plot that may still come.
const LEAST_PLOT_BYTES: usize = 40_000;
/// A loop that prints for ever must not fill the disk.
const FILE_BYTES: usize = 1 << 30;

#[derive(Debug)]
pub(super) struct Transcript {
    scratch: Scratch,
    folder: Option<PathBuf>,
    /// The current step's text.
    text: Capped,
    /// Goes into the file before the current step's text, if it has any.
    heading: Option<String>,
    is_mid_line: bool,
    ansi: StripBytes,
    /// The end of the whole text, which is not in the file yet.
    unsaved: Vec<u8>,
    file: Option<File>,
    saved: usize,
    plots: Vec<Picture>,
    plot_count: usize,
    /// How many of the plots are from the steps that have ended.
    earlier_plots: usize,
}

impl Transcript {
    pub fn new(scratch: Scratch) -> Self {
        Self {
            scratch,
            folder: None,
            text: Capped::new(TEXT_BYTES),
            heading: None,
            is_mid_line: false,
            ansi: StripBytes::new(),
            unsaved: Vec::new(),
            file: None,
            saved: 0,
            plots: Vec::new(),
            plot_count: 0,
            earlier_plots: 0,
        }
    }

    /// Names the next step in the file of the whole text.
    pub fn begin_step(&mut self, heading: String) {
        self.heading = Some(heading);
    }

    /// The start and the end of the step's text, and how many bytes are missing between them.
    pub fn end_step(&mut self) -> (String, usize) {
        let text = std::mem::replace(&mut self.text, Capped::new(TEXT_BYTES));
        self.unsaved.extend(self.is_mid_line.then_some(b'\n'));
        (self.is_mid_line, self.ansi) = (false, StripBytes::new());
        self.earlier_plots = self.plots.len();
        (as_on_a_terminal(&text.text()), text.left_out())
    }

    /// Ends a step whose text and plots are not to be in the reply.
    pub fn drop_step(&mut self) {
        self.plots.truncate(self.earlier_plots);
        self.end_step();
    }

    pub fn take_in(&mut self, output: Output) -> io::Result<()> {
        match output {
            Output::Text(bytes) => self.write(&bytes),
            Output::Lines(text) => self.write_line(&text),
            Output::Display(bundle) => self.display(&bundle),
            Output::Figure { mime_type, base64 } => {
                self.plot(&mime_type, BASE64_STANDARD.decode(base64).map_err(io::Error::other)?)
            }
        }
    }

    /// Shows the one form in a MIME bundle that suits a reply best.
    fn display(&mut self, bundle: &Value) -> io::Result<()> {
        for mime_type in ["image/png", "image/jpeg", "image/gif", "image/webp"] {
            let base64 = joined_lines(&bundle[mime_type]).replace(['\n', '\r'], "");
            if let Some(bytes) = BASE64_STANDARD.decode(base64).ok().filter(|it| !it.is_empty()) {
                return self.plot(mime_type, bytes);
            }
        }
        let mut forms = ["image/svg+xml", "text/markdown", "text/plain", "text/html"].into_iter();
        match forms.find(|form| bundle.get(form).is_some()) {
            Some(svg @ "image/svg+xml") => self.plot(svg, joined_lines(&bundle[svg]).into_bytes()),
            Some(form) => self.write_line(&joined_lines(&bundle[form])),
            None => Ok(()),
        }
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let Some(&last) = bytes.last() else { return Ok(()) };
        self.is_mid_line = last != b'\n';
        self.text.push(bytes);
        if let Some(heading) = self.heading.take() {
            writeln!(self.unsaved, "{heading}")?;
        }
        if self.saved < FILE_BYTES {
            self.ansi.strip_next(bytes).for_each(|plain| self.unsaved.extend_from_slice(plain));
        }
        if self.unsaved.len() > TEXT_BYTES { self.save().map(drop) } else { Ok(()) }
    }

    /// Writes text on lines of its own.
    pub fn write_line(&mut self, text: &str) -> io::Result<()> {
        let start = if self.is_mid_line { "\n" } else { "" };
        self.write(format!("{start}{}\n", text.trim_end_matches('\n')).as_bytes())
    }

    fn plot(&mut self, mime_type: &str, bytes: Vec<u8>) -> io::Result<()> {
        self.plot_count += 1;
        let (number, room) = (self.plot_count, self.room_for_plot());
        if let Some(mime_type) = room.and_then(|room| images::acceptable_type(&bytes, room)) {
            self.plots.push(Picture { mime_type, bytes });
            return self.write_line(&format!("[plot {number}]"));
        }
        let extension = mime_type.trim_start_matches("image/").trim_end_matches("+xml");
        let (mut file, path) = self.create(&format!("plot-{number}.{extension}"))?;
        file.write_all(&bytes)?;
        let fate = match room.and_then(|room| images::scaled_down(&bytes, room)) {
            Some(picture) => {
                self.plots.push(picture);
                " is scaled down; the original"
            }
            None if self.scratch.keeps_reply_files() => "",
            None => " is left out; it",
        };
        self.write_line(&format!("[plot {number}{fate} is in {}]", path.display()))
    }

    /// How many bytes the next plot may have in the reply, if it can go there at all.
    fn room_for_plot(&self) -> Option<usize> {
        // A command that keeps its files prints its reply, where no picture can be seen.
        let later_plots = (PLOTS - 1).checked_sub(self.plots.len());
        let later_plots = later_plots.filter(|_| !self.scratch.keeps_reply_files())?;
        let used: usize = self.plots.iter().map(|plot| plot.bytes.len()).sum();
        PLOT_BYTES.checked_sub(used + later_plots * LEAST_PLOT_BYTES)
    }

    /// Writes out the whole text so far, and returns its file.
    pub fn save(&mut self) -> io::Result<PathBuf> {
        const NAME: &str = "output.txt";
        let file = match self.file.take() {
            Some(file) => file,
            None => self.create(NAME)?.0,
        };
        let file = self.file.insert(file);
        file.write_all(&self.unsaved)?;
        if (self.saved..self.saved + self.unsaved.len()).contains(&(FILE_BYTES - 1)) {
            writeln!(file, "\n[The rest is not kept: this file has reached its limit of 1 GiB.]")?;
        }
        self.saved += std::mem::take(&mut self.unsaved).len();
        Ok(self.folder()?.join(NAME))
    }

    pub fn into_plots(self) -> Vec<Picture> {
        self.plots
    }

    fn folder(&mut self) -> io::Result<&Path> {
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None => self.scratch.reply_folder()?,
        };
        Ok(self.folder.insert(folder))
    }

    /// A file that only its owner can read.
    fn create(&mut self, name: &str) -> io::Result<(File, PathBuf)> {
        let file =
            tempfile::Builder::new().prefix(name).rand_bytes(0).tempfile_in(self.folder()?)?;
        Ok(file.keep()?)
    }
}

/// Jupyter may give a text as a list of lines.
fn joined_lines(value: &Value) -> String {
    match value {
        Value::Array(lines) => lines.iter().map(joined_lines).collect::<Vec<_>>().join("\n"),
        _ => value.as_str().unwrap_or_default().to_owned(),
    }
}

/// A progress bar redraws its line after a carriage return, so only its last state is left.
fn as_on_a_terminal(text: &str) -> String {
    let lines = text.split('\n').map(|line| line.rsplit('\r').find(|it| !it.is_empty()));
    lines.map(Option::unwrap_or_default).collect::<Vec<_>>().join("\n")
}
