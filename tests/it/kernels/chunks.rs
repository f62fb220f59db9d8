//! Running one chunk, or some, while the document is being edited.

use expect_test::expect;
use serde_json::json;

use super::{Bench, PYTHON, R, eventually, has, is_running};

#[test]
fn bad_requests_start_nothing() {
    let mut bench = Bench::new("Text\n\n```{r a}\n1\n```\n");
    has(&bench.call("execute_cell", json!({ "index": 0 })).error(), &["markdown"]);
    has(&bench.call("execute_cell", json!({ "index": 1, "timeout": 0 })).error(), &["positive"]);
    has(&bench.chunk("b").error(), &["No chunk is labelled"]);
    let backwards = json!({ "from_index": 1, "to_index": 0 });
    has(&bench.call("execute_all_cells", backwards).error(), &["Swap"]);
    let header = json!({ "code": "1", "language": "r, eval=stop()" });
    has(&bench.call("execute_code", header).error(), &["one word"]);
    bench.edit("\n1\n", "\n2\n");
    has(&bench.call("execute_cell", json!({ "index": 1 })).error(), &["changed outside"]);
    has(&bench.ask("restart_kernel").error(), &["No kernel is running"]);
    has(&bench.ask("interrupt_kernel").error(), &["No kernel is running"]);
    has(&bench.ask("shutdown_kernel").ok(), &["No kernel was running"]);
    assert_eq!(bench.ask("get_kernel_state").ok(), "not started");
}

#[test]
fn a_quarto_document_that_cannot_be_read_whole_does_not_run() {
    let mut bench = Bench::with("a.qmd", &format!("{R}{{{{< include a.qmd >}}}}\n"), |_, _| ());
    has(&bench.ask("execute_all_cells").error(), &["cell 1, line 4", "includes itself"]);
    bench.folder.write("a.qmd", format!("---\ntitle: a: b\nexecute:\n  eval: false\n---\n{R}"));
    has(&bench.ask("execute_all_cells").error(), &["header is invalid at line 2"]);
    assert_eq!(bench.state(), "not started");
}

#[test]
fn an_eval_that_only_knitr_could_work_out_runs_nothing() {
    for text in [
        "```{python}\n#| eval: !expr 1>2\n1\n```\n",
        "```{python}\n#| eval: 'false'\n1\n```\n",
        "---\nexecute:\n  eval: !expr 1>2\n---\n```{python}\n1\n```\n",
    ] {
        let mut bench = Bench::with("a.qmd", text, |_, _| ());
        has(&bench.ask("execute_all_cells").error(), &["`eval` is neither true nor false"]);
        assert_eq!(bench.state(), "not started");
    }
}

#[test]
#[ignore = "needs R"]
fn a_chunk_runs_as_it_is_written_now() {
    let mut bench = Bench::new(
        "---\nparams:\n  k: 1\n---\n```{r setup}\nknitr::opts_chunk$set(mine = 'kept')\nknitr::read_chunk('s.R')\n```\n\
         ```{r part, eval=FALSE}\ncat('one', '')\n```\n```{r main}\n<<part>>\n<<read>>\ncat('k', params$k)\n```\n\
         ```{r parent, child='child.Rmd'}\n```\n",
    );
    bench.folder.write("s.R", "## ---- read\ncat('read', '')\n");
    bench.folder.write("child.Rmd", "```{r kid}\ncat('young')\n```\n");
    bench.chunk("setup").ok();
    assert_eq!(bench.chunk("main").ok(), "one read k 1");
    bench.edit("'k'", "'K'");
    assert_eq!(bench.chunk("main").ok(), "one read K 1");
    bench.edit("k: 1", "k: 2");
    assert_eq!(bench.chunk("main").ok(), "one read K 2");
    bench.edit("'one'", "'two'");
    assert_eq!(bench.chunk("main").ok(), "two read K 2");

    assert_eq!(bench.chunk("parent").ok(), "young");
    bench.folder.write("child.Rmd", "```{r kid}\ncat('old')\n```\n");
    assert_eq!(bench.chunk("parent").ok(), "old");
    bench.edit("{r parent,", "{r parent, echo=FALSE,");
    assert_eq!(bench.chunk("parent").ok(), "old");

    has(&bench.chunk("part").ok(), &["Skipped cell 1 (part)", "force"]);
    assert_eq!(bench.call("execute_cell", json!({ "chunk": "part", "force": true })).ok(), "two");
    assert_eq!(bench.code("cat(knitr::opts_chunk$get('mine'), ls())").ok(), "kept params");

    // A chunk that knitr refuses stops only itself, and a removed one is forgotten.
    bench.edit("{r part, eval=FALSE}", "{r other, eval=}}");
    has(&bench.chunk("main").error(), &["<<"]);
    bench.edit("<<part>>\n", "");
    let refused = "[Failed earlier and not run again, so a render could differ: cell 1 (other).]";
    assert_eq!(bench.chunk("main").ok(), format!("{refused}\nread K 2"));

    bench.edit("{r parent,", "{r parent, dependson='main',");
    has(&bench.chunk("main").ok(), &["must not depend on the uncached chunk"]);
    bench.edit("{r main}", "{r main, cache=TRUE}");
    assert_eq!(bench.chunk("main").ok(), format!("{refused}\nread K 2"));
}

#[test]
#[ignore = "needs R"]
fn a_run_reports_each_step() {
    let mut bench = Bench::new(
        "---\nparams:\n  who: me\n---\n```{r a}\ncat(params$who)\n```\nHalf is `r 1/2`.\n\
         ```{r b, eval=FALSE}\n1\n```\n```{r c}\n#| echo: false\n\nf <- function() g()\n\
         g <- function() stop('boom')\ncat('so far')\n\nf()\n```\n```{r d}\ncat('last')\n```\n",
    );
    expect![[r#"
        --- cell 0 (a), line 5
        me
        --- cell 1, line 8, inline `1/2`: 0.5
        --- cell 2 (b), line 9: skipped
        --- cell 3 (c), line 12
        so far
        Error in g(): boom
          at cell 3 (c), line 19
        Calls: f() -> g() -> stop("boom")
        1 chunk ran, 1 inline, 1 skipped, 1 failed, 1 not reached."#]]
    .assert_eq(&bench.ask("execute_all_cells").error());
    let on = json!({ "stop_on_error": false, "from_index": 3 });
    has(&bench.call("execute_all_cells", on).error(), &["boom", "last", "1 chunk ran, 1 failed."]);

    let text = "\"); stop('é') #\\";
    let given = json!({ "to_index": 0, "params": { "who": text } });
    has(&bench.call("execute_all_cells", given).ok(), &[text]);
    assert_eq!(bench.chunk("a").ok(), text);
    has(&bench.call("execute_all_cells", json!({ "to_index": 0, "params": {} })).ok(), &["\nme\n"]);
    let listed = json!({ "to_index": 0, "params": { "who": ["NA"] } });
    bench.call("execute_all_cells", listed).ok();
    assert_eq!(bench.code("identical(params$who, 'NA')").ok(), "[1] TRUE");
    let unknown = json!({ "params": { "what": 1 }, "stop_on_error": false });
    has(&bench.call("execute_all_cells", unknown).error(), &["not declared", "what", "1 failed"]);

    bench.call("execute_all_cells", json!({ "to_index": 0, "restart": true })).ok();
    assert_eq!(bench.code("exists('f')").ok(), "[1] FALSE");
    bench.edit("{r d}", "{r a}");
    let strict = bench.call("execute_all_cells", json!({ "restart": true })).error();
    has(&strict, &["Duplicate chunk label 'a'", "at cell 4 (a), line 21"]);
}

#[test]
#[ignore = "needs R"]
fn loose_code_ignores_the_defaults_and_may_be_in_any_engine() {
    let mut bench = Bench::new(R);
    bench.code("knitr::opts_chunk$set(eval = FALSE, error = TRUE); c <- cat <- list <- stop").ok();
    has(&bench.code("1\nstop('no')").error(), &["[1] 1", "no", "line 2"]);
    assert_eq!(bench.code("writeLines('a\r\n```\r\n`r 1`')").ok(), "a\n```\n`r 1`");
    for (code, calls) in [("stopifnot(FALSE)", 2), ("f <- function() (1:2)[[3]]; (\\() f())()", 2)]
    {
        let error = bench.code(code).error();
        assert_eq!(error.split(" -> ").count(), calls, "{error}");
    }
    let undeclared = bench.call("execute_all_cells", json!({ "params": { "a": 1 } })).error();
    has(&undeclared, &["not declared in the YAML header: a", "0 chunks ran"]);
    assert_eq!(bench.code("exists('params')").ok(), "[1] FALSE");
    let bash = json!({ "code": "echo $((1 + 2))", "language": "bash" });
    assert_eq!(bench.call("execute_code", bash).ok(), "3");
    let unknown = json!({ "code": "1", "language": "cobol" });
    has(&bench.call("execute_code", unknown).error(), &["no engine", "cobol"]);
    assert_eq!(bench.folder.read("report.Rmd"), R);
}

#[test]
#[ignore = "needs R and reticulate"]
fn a_python_error_under_knitr_has_its_output_line_and_calls() {
    let python = "```{python p}\nprint('so far')\ndef f():\n    1 / 0\n\nf()\n```\n";
    let error = Bench::new(&format!("{R}{python}")).chunk("p").error();
    has(&error, &["so far", "ZeroDivisionError", "cell 1 (p), line 9", "-> f"]);
}

#[test]
#[ignore = "needs R and ipykernel"]
fn without_r_each_language_has_its_own_kernel() {
    let mut bench = Bench::new(&format!(
        "{PYTHON}```{{python off}}\n#| eval: false\nx\n```\n```{{bash sh}}\necho $0\n```\n\
         ```{{python bad}}\n\n\ndef f():\n    raise ValueError('boom')\nprint('so far')\nf()\n```\n"
    ));
    has(&bench.chunk("off").ok(), &["Skipped"]);
    assert_eq!(bench.state(), "not started");
    expect![[r#"
        --- cell 1 (off), line 4: skipped
        --- cell 2 (sh), line 8
        bash
        --- cell 3 (bad), line 11
        so far
        ValueError: boom
          at cell 3 (bad), line 17
        Calls: f() -> raise ValueError('boom')
        2 chunks ran, 1 skipped, 1 failed."#]]
    .assert_eq(&bench.ask("execute_all_cells").error());
    assert_eq!(bench.call("execute_cell", json!({ "chunk": "off", "force": true })).ok(), "1");
    assert_eq!(bench.kernels(), "alive\npython3: idle\nir: idle");
    assert_eq!(bench.code("import os; print(os.getcwd() + '/')").ok(), bench.folder.path(""));
    has(&bench.code("x = = 1").error(), &["SyntaxError", "line 1"]);
}

#[test]
#[ignore = "needs R, reticulate and ipykernel"]
fn an_edit_that_changes_the_kernel_is_reported() {
    let mut bench = Bench::new("---\nparams:\n  a: 1\n---\n```{python p}\nprint(r.pi)\n```\n");
    has(&bench.chunk("p").error(), &["NameError", "reticulate's `r`"]);
    let pid = bench.code("import os; os.getpid()").ok();
    bench.edit("r.pi", "r.params['a']");
    let moved = bench.call("execute_all_cells", json!({ "params": { "a": "given" } })).ok();
    has(&moved, &["now has R", "(python3), which was shut down", "\ngiven\n"]);
    assert_eq!(bench.kernels(), "alive\nir: idle");
    eventually(|| !is_running(&pid));
    has(&bench.chunk("p").ok(), &["The kernel was restarted", "]\ngiven"]);

    bench.edit("r.params['a']", "2");
    has(&bench.chunk("p").ok(), &["no longer has R", "another kernel (python3)"]);
    assert_eq!(bench.chunk("p").ok(), "2");
    bench.edit("params:", "jupyter: python3\nparams:");
    has(&bench.chunk("p").ok(), &["`jupyter:` has changed"]);
    bench.edit("a: 1", "a: b: 1");
    bench.chunk("p").ok();
    assert_eq!(bench.kernels(), "alive\npython3: idle\npython3: idle");
}

#[test]
#[ignore = "needs R and ipykernel"]
fn a_quarto_project_sets_the_defaults() {
    for (text, getcwd) in [(R, "cat(getwd())"), (PYTHON, "import os; print(os.getcwd())")] {
        let mut bench = Bench::with("part/a.qmd", text, |_, _| ());
        let settings = "project:\n  execute-dir: project\nexecute:\n  eval: false\n";
        bench.folder.write("_quarto.yml", settings);
        has(&bench.ask("execute_all_cells").ok(), &["0 chunks ran, 1 skipped"]);
        bench.folder.write("part/_metadata.yml", "format:\n  html:\n    eval: true\n");
        assert_eq!(bench.ask("execute_all_cells").ok(), "1 chunk ran.");
        assert_eq!(bench.code(getcwd).ok() + "/", bench.folder.path(""));
    }
}

#[test]
#[ignore = "needs R and ipykernel"]
fn params_follow_the_parameters_cell_in_python() {
    let text = "```{python}\n#| tags: [parameters]\nwho = 'me'\n```\nIt is `{python} who`.\n";
    let bash = "```{bash}\ntrue\n```\n";
    let text = format!("{bash}```{{python}}\nassert 'who' not in dir()\n```\n{text}{bash}");
    let mut bench = Bench::with("a.qmd", &text, |_, _| ());
    let reply = bench.call("execute_all_cells", json!({ "params": { "who": "\"'\\ 😀" } }));
    let reply = reply.ok();
    has(&reply, &["`who`: \"'\\ 😀\n", "2 chunks ran, 1 inline, 2 skipped"]);
    assert!(!reply.contains("Warning"), "{reply}");
}

#[test]
#[ignore = "needs ipykernel"]
fn python_params_are_checked_and_outlast_an_edit_of_their_chunk() {
    let mut bench = Bench::with(
        "a.qmd",
        "---\nexecute:\n  error: true\n---\n```{python}\nearlier = 1\n```\n\
         ```{python defaults}\n#| tags: [parameters]\n%env A=b\nport: str = 'north'\n\
         low, high = dict(prot=1), 2  # size = 3\n```\n```{python}\nprint('GOT', port, high)\n```\n",
        |_, _| (),
    );
    for name in ["prot", "size", "earlier", "str"] {
        let call = json!({ "params": { name: "south" }, "stop_on_error": false });
        let reply = bench.call("execute_all_cells", call).error();
        let undeclared = format!("not declared in the `parameters` chunk: {name}.");
        has(&reply, &[&undeclared, "port, low, high", "cell 1 (defaults)", "0 chunks ran"]);
    }
    let given = json!({ "params": { "port": "south", "high": 9 } });
    has(&bench.call("execute_all_cells", given).ok(), &["GOT south 9"]);
    let below = json!({ "params": { "port": "west" }, "from_index": 2 });
    has(&bench.call("execute_all_cells", below).ok(), &["GOT west"]);
    bench.chunk("defaults").ok();
    assert_eq!(bench.code("port").ok(), "'west'");
    bench.edit("north", "east");
    bench.chunk("defaults").ok();
    assert_eq!(bench.code("port").ok(), "'west'");
    has(&bench.call("execute_all_cells", json!({ "params": {} })).ok(), &["GOT east 2"]);
}

#[test]
fn python_params_without_a_parameters_chunk_run_nothing() {
    let mut bench = Bench::with("a.qmd", PYTHON, |_, _| ());
    let reply = bench.call("execute_all_cells", json!({ "params": { "x": 2 } })).error();
    has(&reply, &["Nothing was run", "tags: [parameters]"]);
    assert_eq!(bench.state(), "not started");
}
