//! Working in the user's own R console, in a pseudo-terminal, and in their Jupyter kernels.
#![cfg(unix)]

use std::io::Write;
use std::path::Path;
use std::process::{Child, Stdio};

use serde_json::json;

use super::{Bench, PYTHON, R, eventually, has, is_running, isolated, sizes};
use crate::support::{Folder, editor, program};

/// A process of the user's, which the test ends.
struct Theirs(Child);

impl Drop for Theirs {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

struct Console {
    terminal: Theirs,
    answer: String,
}

impl Console {
    fn open(folder: &Folder) -> Self {
        let mut command = program("python");
        command.args(["-c", include_str!("terminal.py"), "R", "--no-save", "--quiet"]);
        command.current_dir(folder.path("..")).stdin(Stdio::piped()).stdout(Stdio::null());
        let terminal = Theirs(isolated(&mut command, folder).spawn().unwrap());
        Self { terminal, answer: folder.path("../answer") }
    }

    fn type_in(&mut self, keys: &str) {
        self.terminal.0.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    /// Types an expression at the prompt, and returns its value.
    fn ask(&mut self, code: &str) -> String {
        self.type_in(&format!(
            "base::cat({{{code}}}, file = 'draft'); file.rename('draft', 'answer')\n"
        ));
        eventually(|| Path::new(&self.answer).exists());
        let answer = std::fs::read_to_string(&self.answer).unwrap();
        std::fs::remove_file(&self.answer).unwrap();
        answer
    }

    /// Returns its process id.
    fn offer(&mut self) -> String {
        let editor = env!("CARGO_BIN_EXE_rmd-editor");
        self.ask(&format!("source(pipe(\"'{editor}' r-bridge\")); Sys.getpid()"))
    }
}

const SETTINGS: &str = "list(knitr::opts_chunk$get(), knitr::opts_knit$get(), knitr::knit_hooks$get(), \
    knitr::opts_hooks$get(), knitr::knit_code$get(), dev.list(), dev.cur(), getwd(), params, quit, \
    dev.off, grDevices::dev.cur, \
    sink.number(), getOption('device'), getOption('knitr.in.progress'), bindingIsLocked('params', globalenv()))";

#[test]
#[ignore = "needs R"]
fn a_console_shares_its_objects_and_is_left_as_it_was() {
    let mut bench = Bench::new(
        "---\nparams:\n  k: 2\n---\n```{r setup}\nknitr::opts_chunk$set(fig.width = 3, fig.height = 3)\n```\n\
         ```{r use}\nours <- theirs * params$k\nours\nplot(ours)\n```\n```{r bad}\npdf(NULL)\nquit()\n```\n`r plot(1)`\n",
    );
    has(&bench.ask("attach_session").error(), &["No R console", "r-bridge"]);
    let mut console = Console::open(&bench.folder);
    console.ask("theirs <- 21; params <- 'mine'; for (. in 1:2) { pdf(NULL); dev.control('enable') }; dev.set(2); knitr::opts_chunk$set(dpi = 9); 0");
    let pid = console.offer();
    console.ask(&format!("before <- {SETTINGS}; 0"));
    has(&bench.ask("attach_session").ok(), &["Attached", &pid]);

    bench.chunk("setup").ok();
    let used = bench.chunk("use");
    assert_eq!((sizes(&used), used.ok()), (vec![(288, 288)], "[1] 42\n[plot 1]".to_owned()));
    has(&bench.chunk("bad").error(), &["quit() would end R", "cell 2 (bad), line 15"]);
    for code in [
        "dev.off(); plot(2)",
        "plot(1); dev.off(); plot(2); dev.off()",
        "dev.off()\ngrid::grid.newpage(); grid::grid.rect()",
        "{pdf(NULL); grDevices::dev.off(); plot(2)}",
        "dev.set(2); plot(2); dev.set(dev.next()); plot(3); dev.off(3)",
        "while (!is.null(dev.list())) dev.off(); graphics.off(); plot(2)",
    ] {
        bench.code(code).ok();
    }
    has(&bench.code("dev.off(); dev.off()").error(), &["null device"]);
    bench.call("execute_all_cells", json!({ "from_index": 3 })).ok();
    let drawn = "sapply(3:2, function(it) { dev.set(it); length(recordPlot()[[1]]) })";
    assert_eq!(console.ask(drawn), "0 0");
    let sleeping = bench.start_sleeping("r");
    console.type_in("\x03");
    has(&bench.server.finish_call(&sleeping).error(), &["so far", "was interrupted"]);
    has(
        &bench.call("execute_code", json!({ "code": "repeat {}", "timeout": 3 })).error(),
        &["timed out"],
    );
    assert_eq!(console.ask(&format!("identical(before, {SETTINGS})")), "TRUE");
    assert_eq!(console.ask("c(ours, setdiff(ls(), 'before'))"), "42 ours params theirs");

    has(&bench.ask("restart_kernel").error(), &["not ours to restart"]);
    has(
        &bench.call("execute_all_cells", json!({ "restart": true })).error(),
        &["not ours to restart"],
    );
    let sleeping = bench.start_sleeping("r");
    has(&bench.ask("shutdown_kernel").ok(), &["Detached"]);
    bench.server.finish_call(&sleeping).error();
    assert_eq!(bench.state(), "not started");

    bench.call("attach_session", json!({ "target": pid.parse::<u32>().unwrap() })).ok();
    console.ask("apart <- new.env(); options(rmd.editor.envir = apart); 0");
    bench.code("ours <- 'apart'").ok();
    bench.server.process.kill().unwrap();
    assert_eq!(console.ask("c(ours, apart$ours)"), "42 apart");
}

#[test]
#[ignore = "needs R and reticulate"]
fn no_code_waits_for_keys_in_a_console() {
    let mut bench = Bench::new(R);
    let mut console = Console::open(&bench.folder);
    console.offer();
    console.ask("options(error = recover); 0");
    bench.ask("attach_session").ok();
    for code in ["menu('a')", "select.list('a')", "file.choose()"] {
        has(&bench.code(code).error(), &["nobody is there"]);
    }
    has(&bench.code("stop(simpleCondition('no error'))").error(), &["no error"]);
    let prompts = "readline(); scan(); readLines(); browser(); f <- function() 1; debug(f); f()\n\
        par(ask = TRUE); plot(1); plot(2); ?sum";
    has(&bench.code(prompts).ok(), &["[plot 2]", "Description:"]);
    let python = json!({ "code": "input()", "language": "python", "timeout": 280 });
    assert_eq!(bench.call("execute_code", python).ok(), "''");
    let back =
        "c(debuggingState(), !is.null(getOption('error')), length(getHook('before.plot.new')))";
    assert_eq!(console.ask(back), "1 1 0");
}

#[test]
#[ignore = "needs R"]
fn a_busy_console_is_not_interrupted_and_can_be_withdrawn() {
    let mut bench = Bench::new(R);
    let [mut console, mut other] = [(); 2].map(|()| Console::open(&bench.folder));
    let (pid, other_pid) = (console.offer(), other.offer());
    has(&bench.ask("attach_session").error(), &["Several", &pid, &other_pid]);
    has(&bench.call("attach_session", json!({ "target": "1" })).error(), &["process id 1", &pid]);
    bench.call("attach_session", json!({ "target": pid })).ok();

    console.type_in(
        "{file.create('busy'); while (!file.exists('go')) Sys.sleep(0.1); finished <- TRUE}\n",
    );
    eventually(|| Path::new(&bench.folder.path("../busy")).exists());
    let late = bench.call("execute_code", json!({ "code": "late <- 1", "timeout": 0.3 })).error();
    has(&late, &["Nothing was run", "busy"]);
    bench.folder.write("../go", "");
    assert_eq!(bench.code("cat(finished, exists('late'))").ok(), "TRUE FALSE");

    console.ask("getOption('rmd.editor.stop')(); 0");
    assert_eq!(bench.state(), "dead");
    has(&bench.code("1").error(), &["Nothing was run", "has gone"]);
    has(&bench.ask("attach_session").ok(), &[&other_pid]);
    other.type_in("tools::pskill(Sys.getpid(), 9)\n");
    eventually(|| !is_running(&other_pid));
    assert_eq!(bench.state(), "dead");
}

#[test]
fn mailboxes_that_others_can_reach_are_refused() {
    let mut bench = Bench::new(R);
    let top = bench.folder.path("../.rmd-editor-consoles");
    let bridge =
        |folder: &Folder| isolated(&mut editor(), folder).arg("r-bridge").output().unwrap();
    assert!(bridge(&bench.folder).status.success());
    std::fs::rename(&top, bench.folder.path("elsewhere")).unwrap();
    std::os::unix::fs::symlink(bench.folder.path("elsewhere"), &top).unwrap();
    for _ in ["a link", "a folder that is open to all"] {
        let refused = bridge(&bench.folder);
        assert!(!refused.status.success() && refused.stdout.is_empty());
        has(&bench.ask("attach_session").error(), &["only you"]);
        if std::fs::remove_file(&top).is_ok() {
            std::fs::create_dir(&top).unwrap();
            std::fs::set_permissions(&top, std::os::unix::fs::PermissionsExt::from_mode(0o755))
                .unwrap();
        }
    }
}

#[test]
fn what_is_no_running_kernel_is_refused() {
    let mut bench = Bench::new(R);
    let stale = connection(&bench.folder);
    for (target, cause) in [
        ("kernel.json".to_owned(), "no such file"),
        (bench.path.clone(), "not a Jupyter connection file"),
        (stale, "not running"),
    ] {
        has(&bench.call("attach_session", json!({ "target": target })).error(), &[cause]);
    }
}

fn connection(folder: &Folder) -> String {
    let connection = json!({
        "transport": "ipc", "ip": folder.path("s"), "key": "secret", "signature_scheme": "hmac-sha256",
        "shell_port": 1, "iopub_port": 2, "stdin_port": 3, "control_port": 4, "hb_port": 5,
    });
    folder.write("kernel.json", connection.to_string())
}

#[test]
#[ignore = "needs R and ipykernel"]
fn a_jupyter_kernel_is_joined_and_survives_us() {
    let r = ["R", "--no-echo", "-e", "IRkernel::main()", "--args"].as_slice();
    let python = ["python", "-m", "ipykernel_launcher", "-f"].as_slice();
    for (language, text, argv) in [("r", R, r), ("python", PYTHON, python)] {
        let mut bench = Bench::new(text);
        // Without a file, ipykernel writes its own, with TCP ports as a notebook's has.
        let file =
            if language == "r" { connection(&bench.folder) } else { bench.folder.path("k.json") };
        let mut command = program(argv[0]);
        command.args(&argv[1..]).arg(&file).current_dir(bench.folder.path(""));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let kernel = Theirs(isolated(&mut command, &bench.folder).spawn().unwrap());
        let target = json!({ "target": file });
        eventually(|| !bench.call("attach_session", target.clone()).is_error);
        bench.ask("execute_all_cells").ok();
        let sleeping = bench.start_sleeping(language);
        bench.ask("interrupt_kernel").ok();
        has(&bench.server.finish_call(&sleeping).error(), &["so far", "keeps its state"]);
        has(&bench.ask("restart_kernel").error(), &["not ours"]);
        let exits: &[_] = match language {
            "r" => &["quit()"],
            _ => {
                &["exit()", "quit()", "exit", "import sys; sys.exit()", "get_ipython().ask_exit()"]
            }
        };
        for code in exits {
            let error = bench.code(code).error();
            assert!(error.contains("would end") || error.contains("SystemExit"), "{error}");
        }
        if language == "r" {
            // With no log of the kernel's to read, text comes in messages, as plots always do.
            let drawn = bench.code("cat('é\\xff\\n')\nplot(1)\nmessage('b')");
            assert_eq!(sizes(&drawn), [(672, 480)]);
            assert_eq!(drawn.ok(), "é\u{fffd}\nb\n[plot 1]");
            bench
                .code("rm(list = setdiff(ls(all.names = TRUE), 'x')); detach('jupyter:irkernel')")
                .ok();
        }
        has(&bench.ask("shutdown_kernel").ok(), &["Detached"]);

        // An attached kernel is no idle kernel of ours, whatever else runs.
        let mut second = Bench::with("a.Rmd", text, |command, _| {
            command.env("RMD_EDITOR_IDLE_KERNELS", "0");
        });
        second.call("attach_session", target).ok();
        let other = second.folder.write("other.Rmd", PYTHON);
        second.server.on(&other, "execute_all_cells", json!({})).ok();
        bench.call("attach_session", json!({ "target": file })).ok();
        assert!(second.code("x").ok().ends_with('1'));
        drop(bench.server);
        assert!(second.code("x").ok().ends_with('1'));
        if language == "python" {
            let other = second.call("execute_code", json!({ "code": "x", "language": "r" }));
            has(&other.error(), &["This is r code", "runs python"]);
            // The kernel's owner can still end it.
            let exit = "import sys, jupyter_client as j; client = j.BlockingKernelClient(); \
                client.load_connection_file(sys.argv[1]); client.start_channels(); \
                client.execute('exit()', reply=True)";
            assert!(program("python").args(["-c", exit, &file]).status().unwrap().success());
            eventually(|| second.state() == "dead");
        }
        drop(kernel);
        assert_eq!(second.state(), "dead");
    }
}

#[test]
#[ignore = "needs ipykernel"]
fn an_attached_kernel_is_never_rewound() {
    let chunks = [("setup", "x = 0"), ("a", "x = 1"), ("b", "x += 1; print(x)")];
    let text = chunks.map(|(label, code)| format!("```{{python {label}}}\n{code}\n```\n")).concat();
    let mut bench = Bench::new(&text);
    let (file, mut command) = (bench.folder.path("k.json"), program("python"));
    command.args(["-m", "ipykernel_launcher", "-f", &file]);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let _kernel = Theirs(isolated(&mut command, &bench.folder).spawn().unwrap());
    eventually(|| !bench.call("attach_session", json!({ "target": file })).is_error);
    has(&bench.chunk("a").ok(), &["not run yet", "cell 0 (setup)"]);
    has(&bench.chunk("b").ok(), &["]\n2"]);
    bench.edit("x = 1", "x = 50");
    has(&bench.chunk("b").ok(), &["edited since they ran", "cell 1 (a).]\n3"]);
}
