//! Seeded Quarto projects that mix subfolders, metadata files, profiles, includes and engines.
//!
//! Each chunk appends its own name, and the variables that it sees, to the file that `TRACE` names.

use fastrand::Rng;

use crate::support::Folder;

const FOLDERS: [&str; 4] = ["", "part/", "part/deep/", "_drafts/"];

pub struct Generated {
    pub folder: Folder,
    /// The documents that are not only parts of others, relative to the folder.
    pub documents: Vec<String>,
    /// Every file with its text, for the message of a failure.
    pub listing: String,
    random: Rng,
    chunks: usize,
}

impl Generated {
    pub fn new(seed: u64) -> Self {
        let mut project = Self {
            folder: Folder::new(),
            documents: vec!["index.qmd".to_owned()],
            listing: format!("seed {seed}\n"),
            random: Rng::with_seed(seed),
            chunks: 0,
        };
        for name in ["a", "b"] {
            let folder = project.pick(&FOLDERS);
            project.documents.push(format!("{folder}{name}.qmd"));
        }
        project.documents.clone().iter().for_each(|name| project.document(name));
        for folder in FOLDERS {
            if project.chance(2) {
                let text = project.settings(folder, true);
                project.write(&format!("{folder}_metadata.yml"), &text);
            }
        }
        if !project.chance(8) {
            project.configuration();
        }
        project
    }

    fn chance(&mut self, one_in: u8) -> bool {
        self.random.u8(0..one_in) == 0
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(0..choices.len())]
    }

    fn write(&mut self, name: &str, text: &str) {
        self.listing += &format!("== {name}\n{text}");
        self.folder.write(name, text);
    }

    fn options(&mut self, indent: &str) -> String {
        let mut lines = String::new();
        for key in ["eval", "warning", "error", "echo"] {
            if self.chance(3) {
                lines += &format!("{indent}{key}: {}\n", self.pick(&["true", "true", "false"]));
            }
        }
        lines + &format!("{indent}fig-width: {}\n", self.random.u8(2..9))
    }

    /// The text of a settings file in a folder, or of a header there.
    fn settings(&mut self, folder: &str, may_name_file: bool) -> String {
        let mut text = match self.random.u8(0..4) {
            0 => self.options(""),
            1 | 2 => format!("execute:\n{}", self.options("  ")),
            _ => "lang: en\n".to_owned(),
        };
        let format = self.pick(&["html", "html", "docx", "revealjs"]);
        match self.random.u8(0..6) {
            0 => text += &format!("format: {format}\n"),
            1 => text += &format!("format:\n  {format}:\n{}", self.options("    ")),
            2 => text += &format!("format:\n  {format}:\n    execute:\n{}", self.options("      ")),
            _ => {}
        }
        if self.chance(8) {
            text += &format!("knitr:\n  opts_chunk:\n    eval: {}\n", self.random.bool());
        }
        if may_name_file && self.chance(3) {
            let (name, content) =
                (format!("_more{}.yml", self.random.u16(..)), self.settings("", false));
            self.write(&format!("{folder}{name}"), &content);
            text += &format!("metadata-files: [{name}]\n");
        }
        text
    }

    fn configuration(&mut self) {
        let mut text = format!("project:\n  execute-dir: {}\n", self.pick(&["file", "project"]));
        match self.random.u8(0..6) {
            0 => text += "  render: [index.qmd, 'part/*.qmd']\n",
            1 => text += "  render: ['*.qmd', '!deep/']\n",
            2 => text += "  render: [part, index.qmd]\n",
            3 => text += "  type: website\n",
            4 => {
                let chapter = self.documents[1].replace("_drafts/a", "index");
                text += &format!(
                    "  type: book\nbook:\n  title: B\n  chapters: [index.qmd, {chapter}]\n"
                );
            }
            _ => {}
        }
        text += self.pick(&[
            "",
            "profile:\n  default: quick\n",
            "profile:\n  default: [full, quick]\n",
            "profile:\n  group: [full, quick]\n",
        ]);
        text += &self.settings("", true);
        self.write("_quarto.yml", &text);
        for name in ["_quarto-quick.yml", "_quarto-full.yml", "_quarto.yml.local"] {
            if !self.chance(if name.ends_with("local") { 2 } else { 8 }) {
                let text = self.settings("", true);
                self.write(name, &text);
            }
        }
        for name in ["_environment", "_environment-quick", "_environment.local"] {
            if self.chance(2) {
                let profile = if self.chance(4) { "QUARTO_PROFILE=quick\n" } else { "" };
                self.write(name, &format!("FROM_FILE={name}\n{profile}"));
            }
        }
    }

    fn document(&mut self, name: &str) {
        let folder = &name[..name.rfind('/').map_or(0, |at| at + 1)];
        let engine = self.pick(&[
            "",
            "",
            "",
            "",
            "engine: jupyter\n",
            "engine: knitr\n",
            "jupyter: python3\n",
        ]);
        let language = match engine {
            "engine: knitr\n" => "r",
            "" => self.pick(&["r", "python"]),
            _ => "python",
        };
        // A `knitr` key in the header would choose that engine.
        let settings = self.settings(folder, true).replace("knitr:", "unused:");
        let mut text = format!("---\ntitle: T\n{engine}{settings}---\n\n{}", self.chunk(language));
        if self.chance(2) {
            let [outer, inner] = [(); 2].map(|()| format!("_{}.qmd", self.random.u16(..)));
            let chunks = [(); 2].map(|()| self.chunk(language));
            let nested = format!("{}{{{{< include {inner} >}}}}\n", chunks[0]);
            self.write(&format!("{folder}pieces/{outer}"), &nested);
            self.write(&format!("{folder}{inner}"), &chunks[1]);
            let decoy = self.chunk(language);
            self.write(&format!("{folder}pieces/{inner}"), &decoy);
            text += &format!("{{{{< include pieces/{outer} >}}}}\n\n");
        }
        if self.chance(4) {
            text += &format!("---\nfig-width: {}\n---\n\n", self.random.u8(2..9));
        }
        let other = if engine.contains("jupyter") { self.pick(&["r", "bash"]) } else { "bash" };
        text += &self.chunk(other);
        self.write(name, &text);
    }

    fn chunk(&mut self, language: &str) -> String {
        self.chunks += 1;
        let (name, option) =
            (self.chunks, self.pick(&["", "", "#| eval: true\n", "#| eval: false\n"]));
        let variables =
            ["FROM_FILE", "QUARTO_PROFILE", "QUARTO_PROJECT_DIR", "QUARTO_DOCUMENT_FILE"];
        let code = match language {
            "r" => format!(
                "write(paste({name}, getwd(), toString(Sys.getenv(c({}))), knitr::opts_current$get('fig.width')), Sys.getenv('TRACE'), append = TRUE)",
                variables.map(|it| format!("'{it}'")).join(", ")
            ),
            "python" => format!(
                "import os\nwith open(os.environ['TRACE'], 'a') as f: print({name}, os.getcwd(), [os.getenv(v, '') for v in {variables:?}], file=f)"
            ),
            _ => format!("echo {name} >> \"$TRACE\""),
        };
        format!("```{{{language}}}\n{option}{code}\n```\n\n")
    }
}
