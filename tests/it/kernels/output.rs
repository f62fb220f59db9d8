//! Text and plots, and code that misbehaves.

use serde_json::json;

use super::{Bench, PYTHON, R, has, isolated, sizes};
use crate::support::{Folder, editor};

/// The file that a reply names after these words.
fn named(text: &str, lead: &str) -> String {
    text.split_once(lead).unwrap().1.lines().next().unwrap().trim_end_matches(']').to_owned()
}

#[test]
#[ignore = "needs R and matplotlib"]
fn plots_under_knitr_have_the_chunks_size() {
    let mut bench = Bench::new(
        "```{r plain}\nplot(1:3)\nabline(h = 2)\n```\n\
         ```{r sized, fig.width=4, fig.height=2, dpi=100, dev='pdf', include=FALSE, cache=TRUE, fig.path='f/'}\n\
         par(mar = rep(1, 4)); plot(1); cat('shown')\n```\n\
         ```{python py}\n#| fig-width: 3\n#| fig-height: 2\nimport matplotlib.pyplot as plt\nplt.plot([1, 2])\n```\n\
         ```{r many}\nfor (i in 1:8) plot(i)\n```\n```{r failing}\nplot(1)\nstop('late')\n```\n",
    );
    assert_eq!(sizes(&bench.chunk("plain")), [(672, 480)]);
    let sized = bench.chunk("sized");
    assert_eq!((sizes(&sized), sized.ok()), (vec![(400, 200)], "shown\n[plot 1]".to_owned()));
    bench.call("execute_code", json!({ "code": "1", "language": "python" })).ok();
    assert_eq!(sizes(&bench.chunk("py")), [(288, 192)]);
    bench.edit("fig-width: 3", "fig-width: 4");
    assert_eq!(sizes(&bench.chunk("py")), [(384, 192)]);
    let many = bench.chunk("many");
    assert_eq!(sizes(&many).len(), 6);
    let last = std::fs::read(named(&many.ok(), "plot 8 is left out; it is in ")).unwrap();
    assert_eq!(bench.folder.names(), ["report.Rmd"]);
    bench.folder.write("own.png", last);
    assert_eq!(sizes(&bench.code("knitr::include_graphics('own.png')")), [(672, 480)]);
    let failing = bench.chunk("failing");
    assert!(failing.is_error && sizes(&failing).len() == 1);
}

#[test]
#[ignore = "needs ipykernel and matplotlib"]
fn plots_in_ipykernel_have_the_chunks_size() {
    let plot = "import matplotlib.pyplot as plt\nplt.plot([1, 2]);\n```\n";
    let text = format!(
        "```{{python a}}\n#| fig-width: 4\n#| fig-height: 2\n#| fig-dpi: 50\n{plot}```{{python b}}\n{plot}"
    );
    let mut bench = Bench::with("a.qmd", &text, |command, _| _ = command.env("MPLBACKEND", "Agg"));
    assert_eq!(sizes(&bench.chunk("a")), [(200, 100)]);
    assert!(sizes(&bench.chunk("b"))[0].0 > 400);
}

#[test]
#[ignore = "needs R and ipykernel"]
fn long_output_is_cut_and_kept_in_a_private_file_but_an_error_is_not() {
    let r = "cat(sprintf('\\033[1mé%d\\033[0m\\n', 1:50000), sep = ''); stop(simpleError(strrep('e', 20000)))";
    let python = "print(*(f'\\033[1mé{i}\\033[0m' for i in range(1, 50001)), sep='\\n'); raise Exception('e' * 20000)";
    for (text, code) in [(R, r), (PYTHON, python)] {
        let mut bench = Bench::new(text);
        let reply = bench.code(code).error();
        has(&reply, &["é1\né2\n", "left out", "é50000\n", &"e".repeat(20_000)]);
        assert!((29_000..31_500).contains(&reply.chars().count()) && !reply.contains('\x1b'));
        let file = named(&reply, "All of the output is in ");
        let all: String = (1..=50_000).map(|number| format!("é{number}\n")).collect();
        assert!(std::fs::read_to_string(&file).unwrap() == all);
        #[cfg(unix)]
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&std::fs::metadata(&file).unwrap()) & 0o77,
            0
        );
        drop(bench.server);
        assert!(!std::path::Path::new(&file).exists());
    }
}

#[test]
#[ignore = "needs R and ipykernel"]
fn a_huge_error_is_cut_and_kept_whole_in_the_file() {
    let r = "stop(simpleError(paste0('first', strrep('\\U1F600', 750000), 'last')))";
    let python = "raise Exception('first' + '\\U0001F600' * 750_000 + 'last')";
    for (text, code) in [(R, r), (PYTHON, python)] {
        let mut bench = Bench::new(text);
        let reply = bench.code(code).error();
        assert!(reply.len() < 200_000);
        has(&reply, &["first", "left out", "last\n  at line 1"]);
        let whole = std::fs::read_to_string(named(&reply, "All of the output is in ")).unwrap();
        assert!(whole.contains(&format!("first{}last", "\u{1F600}".repeat(750_000))));
    }
}

#[test]
#[ignore = "needs R"]
fn large_plots_are_scaled_to_fit_a_reply() {
    let mut bench = Bench::new(R);
    let tall = bench.code("#| fig.height: 100\nplot(1)");
    assert_eq!(sizes(&tall), [(140, 2000)]);
    let original = std::fs::read(named(&tall.ok(), "is scaled down; the original is in ")).unwrap();
    assert_eq!(imagesize::blob_size(&original).unwrap().height, 9600);

    let noisy = bench.code(
        "#| fig.width: 3\n#| fig.height: 3\npar(mar = rep(0, 4))\n\
         for (i in 1:6) plot(as.raster(array(runif(3 * 288^2), c(288, 288, 3))), interpolate = FALSE)\n\
         cat(strrep('\\U1F600', 1e5))\nstop(simpleError(strrep('\\U1F600', 1e5)))",
    );
    let blocks = noisy.result["content"].as_array().unwrap();
    assert_eq!(blocks.iter().filter(|block| block["type"] == "image").count(), 6);
    assert!(noisy.result.to_string().len() < 1_000_000);
}

#[test]
#[ignore = "needs ipykernel and matplotlib"]
fn the_files_that_the_run_command_names_outlast_it() {
    let folder = Folder::new();
    let plot = "```{python}\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);\n```\n";
    let path = folder.write("a.Rmd", format!("{plot}```{{python}}\nprint('a' * 50_000)\n```\n"));
    let mut command = editor();
    command.args(["run", &path]).env("TMPDIR", folder.path(""));
    let printed = String::from_utf8(isolated(&mut command, &folder).output().unwrap().stdout);
    let printed = printed.unwrap();
    assert!(std::fs::read(named(&printed, "[plot 1 is in ")).unwrap().starts_with(b"\x89PNG"));
    let file = named(&printed, "All of the output is in ");
    has(&std::fs::read_to_string(file).unwrap(), &[&"a".repeat(50_000)]);
}

#[test]
#[ignore = "needs ipykernel"]
fn one_noisy_chunk_does_not_crowd_out_the_others() {
    let chunk = |code| format!("```{{python}}\nprint({code})\n```\n");
    let text = ["'a' * 5_000_000", "'between'", "'b' * 50_000"].map(chunk).concat();
    let reply = Bench::new(&text).ask("execute_all_cells").ok();
    assert!(reply.contains("\nbetween\n") && reply.len() < 11_000);
}

#[test]
#[ignore = "needs R"]
fn misbehaving_r_does_no_harm() {
    let mut bench = Bench::with("é t/a.Rmd", R, |command, folder| {
        command.env_remove("LANG").env_remove("LC_ALL").env_remove("LC_CTYPE");
        folder.write("é t/.RData", "not loaded, or R would not start");
    });
    assert_eq!(bench.code("x <- nchar('é日'); x").ok(), "[1] 2");
    assert_eq!(bench.code("readline('Name? ')").ok(), "Name? \n[1] \"\"");
    assert_eq!(bench.code("readLines(file('stdin'))").ok(), "character(0)");
    has(&bench.code("base::quit('no'); x <- 0").error(), &["quit() would end R"]);
    assert_eq!(
        bench.code("cat('a\\n'); system('echo b; echo c >&2'); cat('d')").ok(),
        "a\nb\nc\nd"
    );
    assert_eq!(bench.code("cat('a\\xffb')").ok(), "a\u{fffd}b");
    has(&bench.code("message('m\\xff'); stop('e\\xff')").error(), &["m", "Error: e"]);
    bench.code("sink(tempfile())").ok();
    bench.code("closeAllConnections(); graphics.off()");
    bench.code("unlink(tempdir(), recursive = TRUE)").ok();
    has(&bench.code("f <- function() f(); f()").error(), &["Error"]);
    has(&bench.code("1\nstop(simpleCondition('no error'))").error(), &["no error", "line 2"]);
    has(&bench.code("invokeRestart('abort')").error(), &["aborted"]);
    assert_eq!(bench.code("cat('1%\\r50%\\r100%\\r\\ndone')").ok(), "100%\ndone");
    has(&bench.code("?sum").ok(), &["Description:"]);
    assert_eq!(bench.code("cat(ls(all.names = TRUE))").ok(), "f x");
    bench.code("options(encoding = 'latin1')").ok();
    assert_eq!(bench.code("cat('é日\\n'); message('é')").ok(), "é日\né");
    bench.code("while (length(search()) > 2) detach(2)").ok();
    assert_eq!(bench.code("x").ok(), "[1] 2");
    bench.code("Sys.setlocale('LC_ALL', 'C')").ok();
    assert_eq!(bench.code("warning('careful'); x").ok(), "Warning: careful\n[1] 2");
}

#[test]
#[ignore = "needs ipykernel"]
fn misbehaving_python_does_no_harm() {
    let mut bench = Bench::new(PYTHON);
    has(&bench.code("x = 2; input()").error(), &["StdinNotImplementedError"]);
    has(&bench.code("import sys; sys.exit(1)").error(), &["SystemExit"]);
    has(&bench.code("print('a\\udcffb')").ok(), &["a", "b"]);
    has(&bench.code("exit()").error(), &["exit() would end Python"]);
    for number in 0..50 {
        let code = format!("import os; _ = os.system('echo {number}')");
        assert_eq!(bench.code(&code).ok(), number.to_string());
    }
    assert_eq!(bench.code("x, sys.modules.get('debugpy', 'not hidden')").ok(), "(2, 'not hidden')");
}

#[test]
#[ignore = "needs R"]
fn progress_grows_and_comes_only_when_asked_for() {
    let mut bench =
        Bench::new(&format!("{R}```{{r slow}}\nwhile (!file.exists('go')) Sys.sleep(0.1)\n```\n"));
    let call = json!({
        "name": "execute_all_cells", "arguments": { "file_path": bench.path }, "_meta": { "progressToken": "p" },
    });
    let id = bench.server.send("tools/call", call);
    let (mut last, mut of_slow) = (-1.0, 0);
    while of_slow < 2 {
        let report =
            &bench.server.wait_for(|it| it["method"] == "notifications/progress")["params"];
        let done = report["progress"].as_f64().unwrap();
        assert!(
            done > std::mem::replace(&mut last, done) && Some(done) <= report["total"].as_f64()
        );
        of_slow += usize::from(report["message"] == "cell 1 (slow), line 4");
    }
    bench.folder.write("go", "");
    bench.server.finish_call(&id).ok();
    bench.server.inbox.clear();
    bench.ask("execute_all_cells").ok();
    assert!(bench.server.inbox.is_empty());
}
