//! One test for each rule of current results. What can be, is tried in both R and Python.

use expect_test::expect;
use serde_json::json;

use crate::kernels::{Bench, eventually, has};

/// A document of labelled chunks, written in R. For Python the few calls that it uses are translated.
/// Each chunk logs its label when it runs.
struct Report {
    bench: Bench,
    is_r: bool,
    runs_seen: usize,
}

fn in_both(chunks: &[(&str, &str)], test: impl Fn(&mut Report)) {
    for is_r in [true, false] {
        test(&mut Report::new(is_r, chunks, &[]));
    }
}

impl Report {
    fn new(is_r: bool, chunks: &[(&str, &str)], variables: &[(&str, &str)]) -> Self {
        let bench = Bench::with("a.qmd", "", |command, _| {
            command.envs(variables.iter().copied());
        });
        let report = Self { bench, is_r, runs_seen: 0 };
        let text: String = chunks.iter().map(|(label, code)| report.chunk(label, code)).collect();
        report.bench.folder.write("a.qmd", text);
        report
    }

    fn translated(&self, code: &str) -> String {
        let python = [
            ("cat(", "print("),
            ("stop('boom')", "raise ValueError('boom')"),
            ("readLines('in.txt')", "open('in.txt').read().strip()"),
            ("writeLines('one', 'in.txt')", "print('one', file=open('in.txt', 'w'), flush=True)"),
            ("writeLines('two', 'in.txt')", "print('two', file=open('in.txt', 'w'), flush=True)"),
            ("Sys.sleep(", "__import__('time').sleep("),
            ("tools::pskill(Sys.getpid(), 9)", "import os; os.kill(os.getpid(), 9)"),
        ];
        let python = python.iter().filter(|_| !self.is_r);
        python.fold(code.to_owned(), |code, (r, python)| code.replace(r, python))
    }

    fn chunk(&self, label: &str, code: &str) -> String {
        let (language, log) = match self.is_r {
            true => ("r", format!("base::write('{label}', 'log', append = TRUE)")),
            false => ("python", format!("print('{label}', file=open('log', 'a'), flush=True)")),
        };
        format!("```{{{language} {label}}}\n{log}\n{}\n```\n", self.translated(code))
    }

    /// The labels of the chunks that have run since this was last asked.
    fn runs(&mut self) -> String {
        let log = self.bench.folder.read("log");
        let all: Vec<_> = log.lines().collect();
        all[std::mem::replace(&mut self.runs_seen, all.len())..].join(" ")
    }

    fn run_all(&mut self) {
        self.bench.call("execute_all_cells", json!({ "stop_on_error": false }));
        self.runs();
    }

    /// Runs a chunk, checks its last line and which chunks really ran, and returns the reply.
    #[track_caller]
    fn check(&mut self, label: &str, last_line: &str, runs: &str) -> String {
        let reply = self.bench.chunk(label).ok();
        assert_eq!(
            (reply.lines().last(), self.runs().as_str()),
            (Some(last_line), runs),
            "{reply}"
        );
        reply
    }

    fn code(&mut self, code: &str) -> String {
        self.bench.code(&self.translated(code)).ok()
    }

    fn edit(&mut self, old: &str, new: &str) -> String {
        let [old, new] = [old, new].map(|code| self.translated(code));
        self.bench.call("edit_text", json!({ "old_text": old, "new_text": new })).ok()
    }

    /// What `get_kernel_state` says of the chunks, without their times.
    fn states(&mut self) -> String {
        let state = self.bench.ask("get_kernel_state").ok();
        let lines = state.lines().filter(|line| line.starts_with("cell "));
        let timeless = |line: &str| {
            assert!(line.ends_with(" s") || line.ends_with("not run"), "{line}");
            format!("{}\n", line.split(';').next().unwrap())
        };
        lines.map(timeless).collect()
    }
}

const CHAIN: &[(&str, &str)] = &[
    ("load", "x = 10"),
    ("other", "z = 5"),
    ("scale", "x = x * 2"),
    ("model", "y = x + 1"),
    ("show", "cat(y)"),
];

#[test]
#[ignore = "needs R"]
fn an_edited_filter_reaches_the_model_and_a_mutate_never_runs_twice() {
    let slope =
        |limit| format!("coef(lm(mpg ~ I(wt * 0.4536), mtcars[mtcars$cyl > {limit}, ]))[[2]]");
    let mut report = Report::new(
        true,
        &[
            ("load", "cars <- mtcars"),
            ("filter", "cars <- subset(cars, cyl > 4)"),
            ("mutate", "cars <- transform(cars, wt = wt * 0.4536)"),
            ("model", "cat(coef(lm(mpg ~ wt, cars))[[2]])"),
        ],
        &[],
    );
    report.run_all();
    let [narrow, wide] = [4, 0].map(|limit| report.code(&format!("cat({})", slope(limit))));
    report.check("mutate", "Ran, with no output.", "mutate");
    assert_eq!(report.check("model", &narrow, "model"), narrow);
    report.edit("cyl > 4", "cyl > 0");
    expect![[r#"
        [Ran first: cell 1 (filter), as it was edited; cell 2 (mutate), as `cars` changed.]
        -11.78234"#]]
    .assert_eq(&report.check("model", &wide, "filter mutate model"));
}

#[test]
#[ignore = "needs R and ipykernel"]
fn only_what_is_stale_runs_first_and_a_named_chunk_always_runs() {
    in_both(CHAIN, |report| {
        report.run_all();
        assert_eq!(report.check("show", "21", "show"), "21");
        report.check("scale", "Ran, with no output.", "scale");
        report.check("show", "21", "show");
        report.edit("x = 10", "x = 3; cat('loading')");
        let reply = report.check("show", "7", "load scale model show");
        assert!(!reply.contains("loading"), "{reply}");
        report.edit("x * 2", "x + x");
        report.check("show", "7", "scale show");
    });
}

#[test]
#[ignore = "needs R and ipykernel"]
fn leftovers_of_edited_deleted_and_later_chunks_are_not_visible() {
    in_both(&[("a", "x = 1"), ("b", "x = 2"), ("c", "cat(x)"), ("d", "x = 3")], |report| {
        report.run_all();
        report.check("c", "2", "c");
        assert_eq!(report.code("cat(x)"), "3");
        report.bench.call("delete_cell", json!({ "chunk": "b" })).ok();
        report.check("c", "1", "c");
        report.edit("x = 1", "w = 1");
        has(&report.bench.chunk("c").error(), &["'x'"]);
        report.bench.call("move_cell", json!({ "from_index": 2, "to_index": 0 })).ok();
        assert_eq!(report.runs(), "a c");
        report.check("c", "3", "c");
    });
}

#[test]
#[ignore = "needs R and ipykernel"]
fn a_changed_file_is_read_again_and_an_overwritten_one_is_made_again() {
    in_both(&[("read", "x = readLines('in.txt')"), ("show", "cat(x)")], |report| {
        report.bench.folder.write("in.txt", "old\n");
        report.run_all();
        report.check("show", "old", "show");
        report.bench.folder.write("in.txt", "new\n");
        has(&report.check("show", "new", "read show"), &["as in.txt changed"]);
    });
    let write = ("write", "writeLines('one', 'in.txt')");
    in_both(&[write, ("show", "cat(1)"), ("again", "writeLines('two', 'in.txt')")], |report| {
        report.run_all();
        report.edit("cat(1)", "cat(readLines('in.txt'))");
        assert!(!report.check("show", "one", "show write show").contains("two"));
        report.check("again", "Ran, with no output.", "again");
        report.check("show", "one", "write show");
    });
}

#[test]
#[ignore = "needs R and ipykernel"]
fn a_chunk_that_has_never_run_is_only_named_unless_it_is_setup() {
    in_both(&[("setup", "x = 1"), ("costly", "x = 2"), ("show", "cat(x)")], |report| {
        expect![[r#"
            [Ran first: cell 0 (setup), as it sets up the chunks below.]
            [Above, and not run yet, so a render could differ: cell 1 (costly).]
            1"#]]
        .assert_eq(&report.check("show", "1", "setup show"));
        report.edit("x = 2", "x = 3");
        report.check("show", "1", "show");
    });
}

#[test]
#[ignore = "needs R and ipykernel"]
fn a_failed_or_interrupted_chunk_runs_again_only_once_it_changes() {
    in_both(
        &[("a", "x = 1"), ("bad", "x = x + 1"), ("slow", "Sys.sleep(0)"), ("show", "cat(x)")],
        |report| {
            report.run_all();
            report.edit("x = x + 1", "stop('boom')");
            let reply = report.bench.chunk("show").error();
            has(
                &reply,
                &["cell 1 (bad), as it was edited, and failed", "boom", "at cell 1 (bad)", "\n1\n"],
            );
            report.edit("Sys.sleep(0)", "Sys.sleep(250)");
            let sleeping =
                report.bench.start("execute_cell", json!({ "chunk": "slow", "timeout": 280 }));
            eventually(|| report.bench.folder.read("log").ends_with("slow\n"));
            report.bench.ask("interrupt_kernel").ok();
            has(&report.bench.server.finish_call(&sleeping).error(), &["interrupted"]);
            assert_eq!(report.runs(), "bad show slow");
            let reply = report.check("show", "1", "show");
            has(
                &reply,
                &["Failed earlier", "cell 1 (bad)", "Interrupted earlier", "cell 2 (slow)"],
            );
            has(&report.states(), &["(bad): failed\n", "(slow): failed (interrupted)\n"]);
            report.edit("stop('boom')", "x = x + 5");
            report.check("show", "6", "bad show");
        },
    );
}

#[test]
#[ignore = "needs R"]
fn what_cannot_be_undone_in_place_is_undone_by_a_restart() {
    let class = "methods::setClass('Point', representation(x = 'numeric'))";
    let mut report = Report::new(
        true,
        &[("a", "x = 1"), ("b", class), ("show", "cat(x, isClass('Point'))")],
        &[],
    );
    report.run_all();
    report.bench.call("delete_cell", json!({ "chunk": "b" })).ok();
    assert_eq!(report.code("cat(1 + 1)"), "2");
    let reply = report.check("show", "1 FALSE", "a show");
    has(&reply, &["The kernel was restarted, as ", "cell 0 (a), as its kernel was replaced"]);
}

#[test]
#[ignore = "needs R and ipykernel"]
fn chunks_still_count_as_run_after_a_crash_but_not_after_a_restart() {
    let crash = ("crash", "tools::pskill(Sys.getpid(), 9)");
    in_both(&[("a", "x = 1"), crash, ("show", "cat(x)")], |report| {
        report.run_all();
        has(&report.check("show", "1", "a show"), &["new kernel", "cell 1 (crash)"]);
        report.bench.ask("restart_kernel").ok();
        has(&report.bench.chunk("show").error(), &["not run yet", "cell 0 (a)", "'x'"]);
    });
}

#[test]
#[ignore = "needs ipykernel"]
fn chunks_still_count_as_run_after_an_eviction() {
    let mut report = Report::new(false, CHAIN, &[("RMD_EDITOR_IDLE_KERNELS", "1")]);
    report.run_all();
    let other = report.bench.folder.write("b.qmd", "```{python}\n1\n```\n");
    report.bench.server.on(&other, "execute_all_cells", json!({})).ok();
    has(&report.check("show", "21", "load other scale model show"), &["shut down to free memory"]);
}

#[test]
#[ignore = "needs R and ipykernel"]
fn execute_code_runs_nothing_else_and_its_changes_reach_no_chunk() {
    in_both(CHAIN, |report| {
        report.run_all();
        report.edit("x = 10", "x = 3");
        assert_eq!(report.code("cat(z)"), "5");
        expect![[r#"
            [This read stale objects: `y` from cell 3 (model), as it takes `x` from a stale chunk. execute_all_cells with changed=true renews them.]
            21"#]]
        .assert_eq(&report.code("cat(y)"));
        report.code("y = 100");
        report.code("mine = 8");
        assert_eq!((report.code("cat(y)").as_str(), report.runs().as_str()), ("100", ""));
        let alone = report.bench.call("execute_cell", json!({ "chunk": "show", "alone": true }));
        assert_eq!((alone.ok().as_str(), report.runs().as_str()), ("100", "show"));
        report.check("show", "7", "load scale model show");
        assert_eq!(report.code("cat(y, mine)"), "7 8");
        report.code("y = 100");
        has(&report.check("show", "7", "show"), &["do not see what execute_code", "`y`"]);
    });
}

#[test]
#[ignore = "needs R and ipykernel"]
fn a_chunk_that_ran_alone_builds_on_the_objects_but_spoils_no_later_chunk() {
    in_both(CHAIN, |report| {
        report.run_all();
        report.bench.call("execute_cell", json!({ "chunk": "scale", "alone": true })).ok();
        assert_eq!(report.code("cat(x)"), "40");
        report.check("model", "Ran, with no output.", "scale model");
        report.check("show", "21", "show");
    });
}

#[test]
#[ignore = "needs R and ipykernel"]
fn edits_and_the_kernels_state_say_what_is_stale_and_changed_runs_just_that() {
    in_both(CHAIN, |report| {
        assert!(!report.edit("z = 5", "z = 6").contains("stale"));
        report.bench.call("execute_all_cells", json!({ "to_index": 3 })).ok();
        has(&report.edit("x * 2", "x * 3"), &["\nNow stale: cell 2 (scale), cell 3 (model)."]);
        assert!(!report.edit("cat(y)", "cat(y + 1)").contains("stale"));
        expect![[r#"
            cell 0 (load): current
            cell 1 (other): current
            cell 2 (scale): stale, as it was edited
            cell 3 (model): stale, as it takes `x` from a stale chunk
            cell 4 (show): not run
        "#]]
        .assert_eq(&report.states());
        report.runs();
        let reply = report.bench.call("execute_all_cells", json!({ "changed": true })).ok();
        has(
            &reply,
            &["[Current, so not run again: cell 0 (load), cell 1 (other).]", "32\n3 chunks ran."],
        );
        assert_eq!(report.runs(), "scale model show");
        let again = report.bench.call("execute_all_cells", json!({ "changed": true })).ok();
        assert!(again.ends_with("\n0 chunks ran."), "{again}");
    });
}

#[test]
#[ignore = "needs R and ipykernel"]
fn params_hold_until_others_are_given() {
    let r = "---\nparams:\n  k: 1\n---\n```{r a}\nx = params$k\n```\n```{r show}\ncat(x)\n```\n";
    let python =
        "```{python a}\n#| tags: [parameters]\nk = 1\n```\n```{python show}\nprint(k)\n```\n";
    for text in [r, python] {
        let mut bench = Bench::with("a.qmd", text, |_, _| ());
        let given = json!({ "params": { "k": 7 }, "changed": true });
        has(&bench.call("execute_all_cells", given.clone()).ok(), &["\n7\n"]);
        has(&bench.call("execute_all_cells", given).ok(), &["0 chunks ran"]);
        let unknown = json!({ "params": { "other": 1 }, "changed": true });
        has(&bench.call("execute_all_cells", unknown).error(), &["not declared", "other"]);
        assert_eq!(bench.chunk("show").ok().lines().last(), Some("7"));
        let restarted = bench.call("execute_all_cells", json!({ "restart": true })).ok();
        has(&restarted, &[r#"given earlier hold: {"k":7}"#, "\n7\n"]);
        let reset = bench.call("execute_all_cells", json!({ "params": {}, "from_index": 1 })).ok();
        has(&reset, &["cell 0 (a), as `params` changed", "\n1\n"]);
    }
}

#[test]
#[ignore = "needs R"]
fn unlabelled_chunks_inline_code_and_included_files_count_too() {
    let text = "```{r}\nx <- 1\n```\n`r x <- x + 10`\n\n{{< include _part.qmd >}}\n\n```{r show}\ncat(x)\n```\n";
    let mut bench = Bench::with("a.qmd", text, |_, _| ());
    bench.folder.write("_part.qmd", "```{r}\nx <- x * 2\n```\n");
    bench.ask("execute_all_cells").ok();
    bench.edit("```{r}\nx <- 1", "```{r}\nstop('never asked for')\n```\n```{r}\nx <- 2");
    has(&bench.chunk("show").ok(), &["cell 1, as it was edited", "differ: cell 0.]\n24"]);
    bench.folder.write("_part.qmd", "```{r}\nx <- x * 3\n```\n");
    has(&bench.chunk("show").ok(), &["of _part.qmd, as it was edited", "\n36"]);
}

#[test]
#[ignore = "needs R and ipykernel"]
fn overlapping_calls_each_get_a_current_result() {
    in_both(CHAIN, |report| {
        report.run_all();
        let batch = report.bench.start("execute_all_cells", json!({}));
        let edit =
            report.bench.start("edit_text", json!({ "old_text": "x = 10", "new_text": "x = 3" }));
        let calls = [
            report.bench.start("execute_cell", json!({ "chunk": "show" })),
            report.bench.start("execute_code", json!({ "code": "x = 0" })),
            report.bench.start("execute_cell", json!({ "chunk": "scale" })),
        ];
        report.bench.server.finish_call(&edit).ok();
        let [show, ..] = calls.map(|id| report.bench.server.finish_call(&id).ok());
        assert_eq!(show.lines().last(), Some("7"));
        has(&report.bench.server.finish_call(&batch).ok(), &["\n21\n"]);
        assert_eq!(report.bench.chunk("show").ok().lines().last(), Some("7"));
    });
}

#[test]
#[ignore = "needs R"]
fn a_value_past_the_budget_is_made_again() {
    let chunks =
        [("a", "x = runif(1e6) * 0"), ("b", "x = x + 1"), ("c", "x = x + 1"), ("d", "cat(x[1])")];
    for (budget, runs) in [("100", "b"), ("0", "a b")] {
        let mut report = Report::new(true, &chunks, &[("RMD_EDITOR_HISTORY_MB", budget)]);
        report.run_all();
        report.check("b", "Ran, with no output.", runs);
        assert_eq!(report.bench.chunk("d").ok().lines().last(), Some("2"));
    }
}

#[test]
#[ignore = "needs ipykernel"]
fn a_python_value_past_the_budget_is_made_again() {
    let load = "import numpy; x = numpy.zeros(1_000_000)";
    let chunks = [("a", load), ("b", "x = x + 1"), ("c", "x = x + 1"), ("d", "cat(x[0])")];
    for (budget, runs) in [("100", "b"), ("0", "a b")] {
        let mut report = Report::new(false, &chunks, &[("RMD_EDITOR_HISTORY_MB", budget)]);
        report.run_all();
        report.check("b", "Ran, with no output.", runs);
        assert_eq!(report.bench.chunk("d").ok().lines().last(), Some("2.0"));
    }
}

#[test]
#[ignore = "needs rmarkdown"]
fn an_edit_of_the_shared_format_makes_chunks_stale() {
    let text = "```{r first}\nwidth <- knitr::opts_chunk$get('fig.width')\n```\n```{r last}\ncat(width)\n```\n";
    let mut bench = Bench::with("a.Rmd", text, |_, _| ());
    bench.folder.write("_output.yml", "html_document: {fig_width: 3}\n");
    bench.ask("execute_all_cells").ok();
    bench.folder.write("_output.yml", "html_document: {fig_width: 4}\n");
    assert_eq!(bench.chunk("last").ok().lines().last(), Some("4"));
}
