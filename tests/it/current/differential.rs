//! Edits and runs a document at random, and compares every result with a fresh process's.
//!
//! The fresh process is the command line's, which watches nothing. It gets a folder of its own, and
//! a copy of the document in which the steps that have never been run are blank.

use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

use super::comparison::{Named, difference};
use crate::kernels::{Bench, isolated};
use crate::support::{Folder, editor};

const ROUNDS: usize = 6;

/// What documents are made of. Each `@N@` becomes a random digit. Code may fail, if it does so in
/// the same way each time.
pub struct Pool {
    pub file_name: &'static str,
    pub language: &'static str,
    /// A whole YAML block, or nothing.
    pub header: &'static str,
    /// The code of the chunks that start every document, labelled `first0` and so on.
    pub first: &'static [&'static str],
    /// Code, which may begin with `#|` lines.
    pub chunks: &'static [&'static str],
    /// Whole spans of inline code, each different from the others.
    pub inline: &'static [&'static str],
    /// For `execute_code`.
    pub console: &'static [&'static str],
    /// The name and content of each input file.
    pub files: &'static [(&'static str, &'static str)],
    /// JSON objects.
    pub params: &'static [&'static str],
    /// The code of a last chunk, which prints all the values.
    pub probe: &'static str,
}

impl Pool {
    pub const EMPTY: Self = Self {
        file_name: "report.Rmd",
        language: "r",
        header: "",
        first: &[],
        chunks: &[],
        inline: &[],
        console: &[],
        files: &[],
        params: &[],
        probe: "",
    };
}

pub fn check(pool: &Pool, default_seeds: Range<u64>) {
    let count = std::env::var("RMD_EDITOR_SEEDS");
    let seeds = count.map_or(default_seeds, |count| 0..count.parse().unwrap());
    for seed in seeds {
        let mut trial = Trial::new(pool, seed);
        trial.run_batch(json!({}), 0);
        for _ in 0..ROUNDS {
            for _ in 0..trial.random.usize(1..=3) {
                trial.disturb();
            }
            trial.run_something();
        }
        trial.run_chunk(trial.items.len() - 1);
    }
}

struct Item {
    label: Option<String>,
    is_inline: bool,
    template: &'static str,
    code: String,
    has_run: bool,
}

struct Trial<'a> {
    pool: &'a Pool,
    random: Rng,
    bench: Bench,
    items: Vec<Item>,
    files: Vec<String>,
    params: Value,
    labels_used: usize,
    /// All that has been done, for the message of a failure.
    story: String,
}

impl<'a> Trial<'a> {
    fn new(pool: &'a Pool, seed: u64) -> Self {
        let mut trial = Self {
            pool,
            random: Rng::with_seed(seed),
            bench: Bench::with(pool.file_name, "", |_, _| ()),
            items: Vec::new(),
            files: vec![String::new(); pool.files.len()],
            params: json!({}),
            labels_used: 0,
            story: format!("Seed {seed}\n"),
        };
        (0..pool.files.len()).for_each(|at| trial.rewrite_file(at));
        let mut body: Vec<_> = (0..trial.random.usize(4..9)).map(|_| trial.new_chunk()).collect();
        for span in pool.inline {
            if trial.random.bool() {
                body.push(Item { is_inline: true, ..trial.item(None, span) });
            }
        }
        trial.random.shuffle(&mut body);
        for (at, code) in pool.first.iter().enumerate() {
            let first = trial.item(Some(format!("first{at}")), code);
            trial.items.push(first);
        }
        body.push(trial.item(Some("probe".to_owned()), pool.probe));
        trial.items.extend(body);
        trial
    }

    fn fill(&mut self, template: &str) -> String {
        let mut text = template.to_owned();
        while text.contains("@N@") {
            text = text.replacen("@N@", &self.random.u8(1..=9).to_string(), 1);
        }
        text
    }

    fn pick(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        self.random.choice(choices).copied()
    }

    fn item(&mut self, label: Option<String>, template: &'static str) -> Item {
        Item { label, is_inline: false, template, code: self.fill(template), has_run: false }
    }

    fn new_chunk(&mut self) -> Item {
        self.labels_used += 1;
        let label = self.random.bool().then(|| format!("chunk{}", self.labels_used));
        let template = self.pick(self.pool.chunks).unwrap();
        self.item(label, template)
    }

    fn rewrite_file(&mut self, at: usize) {
        let (name, template) = self.pool.files[at];
        self.files[at] = self.fill(template);
        self.bench.folder.write(name, &self.files[at]);
        self.story += &format!("\n## {name} is now {:?}\n", self.files[at]);
    }

    /// Every step keeps its cell and its lines, whether or not it is left blank.
    fn text(&self, is_kept: impl Fn(&Item) -> bool) -> String {
        let write = |item: &Item| {
            let label = item.label.as_ref().map(|label| format!(" {label}")).unwrap_or_default();
            let blank = || "\n".repeat(item.code.matches('\n').count());
            let code = if is_kept(item) { item.code.clone() } else { blank() };
            match item.is_inline {
                true => format!("Text {code}.\n"),
                false => format!("```{{{}{label}}}\n{code}\n```\n", self.pool.language),
            }
        };
        self.items.iter().map(write).fold(self.pool.header.to_owned(), |text, item| text + &item)
    }

    /// The cell that holds an item. Neighbouring lines of text share one.
    fn cell_of(&self, at: usize) -> usize {
        self.items[..=at].windows(2).filter(|pair| !pair.iter().all(|item| item.is_inline)).count()
    }

    fn random_chunk(&mut self, among: Range<usize>) -> Option<usize> {
        let chunks: Vec<_> = among.filter(|&at| !self.items[at].is_inline).collect();
        self.random.choice(chunks)
    }

    fn disturb(&mut self) {
        let body = self.pool.first.len()..self.items.len() - 1;
        match self.random.usize(0..10) {
            0 | 1 => {
                let at = self.random_chunk(0..body.end).unwrap_or(body.end);
                self.items[at].code = self.fill(self.items[at].template);
            }
            2 | 3 => {
                let Some(at) = self.random_chunk(body) else { return };
                let Item { template, code, .. } = self.new_chunk();
                (self.items[at].template, self.items[at].code) = (template, code);
            }
            4 => {
                let (at, chunk) = (self.random.usize(body.start..=body.end), self.new_chunk());
                self.items.insert(at, chunk);
            }
            5 if body.len() > 2 => drop(self.items.remove(self.random.usize(body))),
            6 => {
                let item = self.items.remove(self.random.usize(body.clone()));
                self.items.insert(self.random.usize(body), item);
            }
            7 if !self.files.is_empty() => {
                let at = self.random.usize(..self.files.len());
                self.rewrite_file(at);
            }
            _ => {
                let Some(template) = self.pick(self.pool.console) else { return };
                let code = self.fill(template);
                self.save();
                self.call("execute_code", json!({ "code": code }));
            }
        }
    }

    /// Writes the document as another program would, and settles which chunks count as run.
    fn save(&mut self) {
        let text = self.text(|_| true);
        if self.bench.folder.read(self.pool.file_name) == text {
            return;
        }
        self.bench.folder.write(self.pool.file_name, &text);
        self.story += &format!("\n## The document is now\n{text}");
        self.bench.ask("list_cells").ok();
    }

    /// After several edits at once, only the server can say which unlabelled chunk was which.
    fn agree_on_what_has_run(&mut self) {
        let state = self.bench.ask("get_kernel_state").ok();
        let lines = state.lines().filter(|line| line.starts_with("cell "));
        for (item, line) in self.items.iter_mut().filter(|item| !item.is_inline).zip(lines) {
            let has_run = !line.ends_with("not run");
            assert!(has_run || !item.has_run || item.label.is_none(), "{line}\n{}", self.story);
            item.has_run = has_run;
        }
    }

    fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.story += &format!("\n## {tool} {arguments}\n");
        let reply = self.bench.call(tool, arguments);
        self.story += &format!("{}\n", reply.text);
        reply.text
    }

    fn run_something(&mut self) {
        let last = self.items.len() - 1;
        let at = self.random_chunk(0..last).unwrap_or(last);
        let mut arguments = json!({ "changed": true });
        match self.random.usize(0..8) {
            0..=2 => return self.run_chunk(last),
            3..=5 => return self.run_chunk(at),
            6 => arguments = json!({ "from_index": self.cell_of(at) }),
            _ => {}
        }
        if let Some(template) = self.pick(self.pool.params) {
            let text =
                if self.random.usize(0..4) == 0 { "{}".to_owned() } else { self.fill(template) };
            self.params = serde_json::from_str(&text).unwrap();
            arguments["params"] = self.params.clone();
        }
        let start = if arguments["changed"] == true { 0 } else { at };
        self.run_batch(arguments, start);
    }

    fn run_chunk(&mut self, at: usize) {
        self.save();
        self.agree_on_what_has_run();
        self.items[at].has_run = true;
        let cell = self.cell_of(at);
        let reply = self.call("execute_cell", json!({ "index": cell }));
        self.compare(&reply, Named::Cell(cell));
    }

    /// `start` is the first item that the arguments name.
    fn run_batch(&mut self, mut arguments: Value, start: usize) {
        self.save();
        self.agree_on_what_has_run();
        self.items[start..].iter_mut().for_each(|item| item.has_run = true);
        arguments["stop_on_error"] = false.into();
        let is_changed = arguments["changed"] == true;
        let reply = self.call("execute_all_cells", arguments);
        self.compare(
            &reply,
            if is_changed { Named::Changed } else { Named::From(self.cell_of(start)) },
        );
    }

    fn compare(&self, reply: &str, named: Named) {
        if let Some(difference) = difference(reply, named, &self.fresh_rows()) {
            panic!("{}\n{difference}", self.story);
        }
    }

    fn fresh_rows(&self) -> Vec<Value> {
        let folder = Folder::new();
        for ((name, _), content) in self.pool.files.iter().zip(&self.files) {
            folder.write(name, content);
        }
        let path = folder.write(self.pool.file_name, self.text(|item| item.has_run));
        let mut command = editor();
        isolated(&mut command, &folder).args(["--json", "run", &path, "--keep-going", "--params"]);
        let output = command.arg(self.params.to_string()).output().unwrap();
        let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let rows = reply["steps"].as_array().cloned();
        rows.unwrap_or_else(|| panic!("The fresh run was refused: {output:?}\n{}", self.story))
    }
}
