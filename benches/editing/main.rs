//! Parsing, start-up and every editing tool, each beside its yardstick in the same run. Prints
//! Markdown tables of medians.

mod inputs;
mod interfaces;
mod scale;
mod shapes;
mod tools;

use std::fs::{self, File};
use std::hint::black_box;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use rmd_editor::knitr::{Dialect, Document};
use serde_json::json;

use self::inputs::Inputs;
use self::interfaces::{Interface, Mcp, editor, peer};

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    let inputs = Inputs::read(Path::new(&arguments[0]));
    let parts: [(_, fn(&Inputs)); 7] = [
        ("parsing", parsing),
        ("start", start_up),
        ("tools", tools::table),
        ("disk", disk),
        ("memory", scale::memory),
        ("folders", scale::folders),
        ("shapes", |_| shapes::growth()),
    ];
    for (_, part) in parts
        .iter()
        .filter(|(name, _)| arguments.len() == 1 || arguments.iter().any(|it| it == name))
    {
        part(&inputs);
        println!();
    }
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// The medians of several things that are timed in turn, so that all meet the same conditions.
fn medians<const N: usize>(rounds: usize, mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let mut samples: Vec<_> = (0..rounds).map(|_| round()).collect();
    std::array::from_fn(|at| {
        samples.select_nth_unstable_by(rounds / 2, |a, b| a[at].total_cmp(&b[at])).1[at]
    })
}

fn pulldown(text: &str) {
    black_box(pulldown_cmark::Parser::new(text).count());
}

fn parsing(inputs: &Inputs) {
    let pass = |parse: &dyn Fn(&str)| seconds(|| inputs.texts.iter().for_each(|text| parse(text)));
    let with_meaning = |text: &str| {
        let document = Document::parse(text, Dialect::RMarkdown).unwrap();
        black_box((document.stops(), document.setting(&[])));
    };
    let [ours, yardstick, meaning] = medians(41, || {
        [
            pass(&|text| drop(black_box(rmd_editor::syntax::parse(text)))),
            pass(&pulldown),
            pass(&with_meaning),
        ]
    });
    let script = |mut command: Command| {
        let process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        inputs.paths.iter().for_each(|path| {
            writeln!(process.stdin.as_ref().unwrap(), "{}", path.display()).unwrap()
        });
        String::from_utf8(process.wait_with_output().unwrap().stdout)
            .unwrap()
            .trim()
            .parse()
            .unwrap()
    };
    let bytes: usize = inputs.texts.iter().map(String::len).sum();
    println!(
        "| {} documents, {:.1} MB | MB/s | Time beside our tree |\n|---|--:|--:|",
        inputs.texts.len(),
        bytes as f64 / 1e6
    );
    for (name, time) in [
        ("Our syntax tree", ours),
        ("Our tree, with all options and the YAML header read", meaning),
        ("pulldown-cmark's event pass", yardstick),
        (
            "panache-parser's tree",
            medians(3, || [pass(&|text| drop(black_box(panache_parser::parse(text, None))))])[0],
        ),
        ("knitr's `split_file`", script(peer("Rscript", "knitr_pass.R"))),
        ("jupytext", script(peer("python", "jupytext_pass.py"))),
        (
            "`rmd-editor check` on the folder",
            medians(5, || [seconds(|| drop(editor().arg("check").args(&inputs.paths).output()))])
                [0],
        ),
    ] {
        println!("| {name} | {:.1} | {:.1} |", bytes as f64 / 1e6 / time, time / ours);
    }
}

fn idle_server() -> Mcp {
    Mcp::start(peer("python", "idle_server.py"))
}

fn start_up(_: &Inputs) {
    let [ours, python] = medians(11, || [Mcp::start(editor()).start_up, idle_server().start_up]);
    println!(
        "Start to the `initialize` reply: {:.2} ms, beside {:.0} ms in Python: {:.0} times as fast.",
        ours * 1e3,
        python * 1e3,
        python / ours
    );
}

fn in_memory() -> tempfile::TempDir {
    tempfile::TempDir::with_prefix_in("tmp", "/dev/shm")
        .or_else(|_| tempfile::TempDir::with_prefix("tmp"))
        .unwrap()
}

/// A document with no others in the folders around it.
fn place(top: &Path) -> std::path::PathBuf {
    fs::create_dir_all(top.join("home/project")).unwrap();
    top.join("home/project/report.Rmd")
}

fn disk(inputs: &Inputs) {
    let top = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (path, text) = (place(top.path()), inputs.document(20_000));
    fs::write(&path, &text).unwrap();
    let (mut server, other) = (Mcp::start(editor()), top.path().join("other"));
    let bare = || {
        let mut file = File::create(top.path().join("next"))?;
        file.write_all(text.as_bytes()).and_then(|()| file.sync_all())?;
        fs::rename(top.path().join("next"), &other)
            .and_then(|()| File::open(top.path())?.sync_all())
    };
    let append = json!({ "file_path": path, "chunk": "probe", "source": "x" });
    let [ours, bare] =
        medians(201, || [server.time("append_to_cell", &append), seconds(|| bare().unwrap())]);
    println!(
        "An edit of 20 KB on disk, over MCP: {:.2} ms, beside {:.2} ms for a bare write, sync, rename and folder sync.",
        ours * 1e3,
        bare * 1e3
    );
}
