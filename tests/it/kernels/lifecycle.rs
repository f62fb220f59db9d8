//! Timeouts, interrupts, crashes, the queue, and the end of every process.

use serde_json::{Value, json};

use super::{Bench, PYTHON, R, eventually, has, is_running};

const BOTH: [(&str, &str); 2] = [("r", R), ("python", PYTHON)];

fn survives_timeouts(text: &str, endless: [&str; 2], check: &str) {
    let mut bench = Bench::new(text);
    bench.ask("execute_all_cells").ok();
    let before = bench.code(check).ok();
    for milliseconds in 1..=100 {
        let timeout = f64::from(milliseconds) / 1000.0;
        let call = json!({ "code": endless[milliseconds as usize % 2], "timeout": timeout });
        has(&bench.call("execute_code", call).error(), &["timed out", "keeps its state"]);
    }
    assert_eq!(bench.code(check).ok(), before);
}

#[test]
#[ignore = "needs R"]
fn r_keeps_its_state_through_a_hundred_timeouts() {
    let check = "cat(x, Sys.getpid(), sink.number(), length(dev.list()), getwd())";
    survives_timeouts(R, ["Sys.sleep(250)", "repeat {}"], check);
}

#[test]
#[ignore = "needs ipykernel"]
fn python_keeps_its_state_through_a_hundred_timeouts() {
    let check = "import os, time; x, os.getpid()";
    survives_timeouts(PYTHON, ["time.sleep(250)", "while True: pass"], check);
}

#[test]
#[ignore = "needs R"]
fn a_timeout_stops_the_chunk_and_not_only_its_command() {
    let mut bench =
        Bench::new(&format!("{R}```{{bash}}\nsleep 250\n```\n```{{r}}\ncat('next')\n```\n"));
    let call = json!({ "code": "system('sleep 250')\nx <- 'went on'", "timeout": 2 });
    has(&bench.call("execute_code", call).error(), &["timed out after 2s"]);
    assert_eq!(bench.code("exists('x')").ok(), "[1] FALSE");
    let all = bench.call("execute_all_cells", json!({ "timeout": 5, "stop_on_error": false }));
    has(&all.error(), &["timed out", "at cell 1", "next"]);
}

#[test]
#[ignore = "needs R and ipykernel"]
fn interrupting_and_cancelling_stop_the_code_at_once() {
    for (language, text) in BOTH {
        let mut bench = Bench::new(text);
        bench.ask("execute_all_cells").ok();
        has(&bench.ask("interrupt_kernel").ok(), &["idle"]);
        let sleeping = bench.start_sleeping(language);
        has(&bench.ask("get_kernel_state").ok(), &["alive", "busy"]);
        bench.call("add_cell", json!({ "index": -1, "cell_type": "markdown", "source": "A" })).ok();
        has(&bench.ask("interrupt_kernel").ok(), &["Interrupt sent"]);
        has(&bench.server.finish_call(&sleeping).error(), &["so far", "was interrupted"]);

        let sleeping = bench.start_sleeping(language);
        let waiting = bench.start("execute_code", json!({ "code": "x = 2" }));
        for id in [waiting, sleeping] {
            bench.server.notify("notifications/cancelled", json!({ "requestId": id }));
        }
        assert!(bench.code("x").ok().ends_with('1'));
    }
}

#[test]
#[ignore = "needs R and ipykernel"]
fn code_that_ignores_the_interrupt_is_reported_and_nothing_runs_late() {
    let r =
        "while (!file.exists('go')) system('trap \"\" INT; while [ ! -e go ]; do sleep 0.1; done')";
    let python = "import os, signal, time\nsignal.signal(2, signal.SIG_IGN)\nwhile not os.path.exists('go'): time.sleep(0.1)";
    for (text, code) in [(R, r), (PYTHON, python)] {
        let mut bench = Bench::new(text);
        bench.ask("execute_all_cells").ok();
        let stuck = bench.call("execute_code", json!({ "code": code, "timeout": 3 })).error();
        has(&stuck, &["timed out", "still busy", "restart_kernel"]);
        let late = bench.call("execute_code", json!({ "code": "x = 2", "timeout": 0.1 })).error();
        has(&late, &["Nothing was run", "still busy"]);
        has(&bench.ask("get_kernel_state").ok(), &["busy"]);
        bench.folder.write("go", "");
        eventually(|| bench.kernels().ends_with("idle"));
        assert!(bench.code("x").ok().ends_with('1'));
    }
}

#[test]
#[ignore = "needs R and ipykernel"]
fn code_that_runs_to_its_end_is_not_said_to_have_been_interrupted() {
    let r =
        "tryCatch({file.create('asleep'); Sys.sleep(250)}, interrupt = function(e) cat('went on'))";
    let python = "import time\ntry: open('asleep', 'w').close(); time.sleep(250)\n\
        except KeyboardInterrupt: print('went on')";
    for (text, code) in [(R, r), (PYTHON, python)] {
        let mut bench = Bench::new(text);
        let id = bench.start("execute_code", json!({ "code": code, "timeout": 280 }));
        eventually(|| std::fs::remove_file(bench.folder.path("asleep")).is_ok());
        bench.ask("interrupt_kernel").ok();
        let reply = bench.server.finish_call(&id).error();
        has(&reply, &["went on", "did not stop at the interrupt, but ran on to its end"]);
    }
}

#[test]
#[ignore = "needs R and ipykernel"]
fn a_crash_is_reported_without_waiting_for_the_timeout() {
    let r = "cat('last words'); tools::pskill(Sys.getpid(), 9)";
    let python =
        "import os, sys; print('last words', file=sys.__stderr__, flush=True); os._exit(9)";
    for (text, code) in [(R, r), (PYTHON, python)] {
        let mut bench = Bench::new(text);
        let crash = bench.call("execute_code", json!({ "code": code, "timeout": 1e6 })).error();
        has(&crash, &["last words", "Kernel died during execution", "9"]);
        assert_eq!(bench.state(), "dead");
        has(&bench.ask("interrupt_kernel").error(), &["not running", "has exited"]);
        has(&bench.code("40 + 2").ok(), &["new kernel", "42"]);
        assert_eq!(bench.state(), "alive");
    }
}

#[test]
#[ignore = "needs R and ipykernel"]
fn concurrent_calls_take_turns_in_one_kernel() {
    for (_, text) in BOTH {
        let mut bench = Bench::new(text);
        let first = bench.start("execute_cell", json!({ "index": 0 }));
        let call = json!({ "code": "x = x + 1\nprint(x)" });
        let ids: Vec<_> = (0..20).map(|_| bench.start("execute_code", call.clone())).collect();
        // The call that came first runs the text that was there when it came.
        bench.call("replace_cell_source", json!({ "index": 0, "new_source": "x = 100" })).ok();
        bench.server.finish_call(&first).ok();
        for (id, number) in ids.iter().zip(2..) {
            let printed = bench.server.finish_call(id).ok();
            assert_eq!(printed.trim_start_matches("[1] "), number.to_string());
        }
    }
}

#[test]
#[ignore = "needs R"]
fn restart_and_shutdown_do_not_wait() {
    let mut bench = Bench::new(R);
    bench.ask("execute_all_cells").ok();
    let sleeping = bench.start_sleeping("r");
    let waiting =
        bench.start("execute_code", json!({ "code": "exists('x') || !file.exists('report.Rmd')" }));
    has(&bench.ask("restart_kernel").ok(), &["restarted"]);
    has(&bench.server.finish_call(&sleeping).error(), &["Kernel died during execution"]);
    has(&bench.server.finish_call(&waiting).ok(), &["[Started kernel ir: ", "]\n[1] FALSE"]);

    let sleeping = bench.start_sleeping("r");
    let waiting = bench.start("execute_code", json!({ "code": "1" }));
    bench.ask("shutdown_kernel").ok();
    has(&bench.server.finish_call(&sleeping).error(), &["Kernel died during execution"]);
    has(&bench.server.finish_call(&waiting).error(), &["Kernel was shut down"]);
    assert_eq!(bench.state(), "not started");
}

#[test]
#[ignore = "needs R and ipykernel"]
fn nothing_outlives_the_server() {
    let r = "system('sleep 250 & echo $!'); cat(Sys.getpid(), dirname(Sys.getenv('TMPDIR')))";
    let python = "import os, subprocess\n\
        child = subprocess.Popen(['sleep', '250'], start_new_session=os.path.exists('/proc'))\n\
        print(child.pid, os.getpid(), os.path.dirname(os.environ['TMPDIR']))";
    let endings: [fn(Bench, Value); 3] = [
        |mut bench, _| bench.server.process.kill().unwrap(),
        // Closing standard input would wait for a call that is still running.
        |mut bench, id| bench.server.notify("notifications/cancelled", json!({ "requestId": id })),
        |mut bench, _| drop(bench.ask("shutdown_kernel").ok()),
    ];
    for ((language, text), code) in BOTH.into_iter().zip([r, python]) {
        for end in endings {
            let mut bench = Bench::new(text);
            let printed = bench.code(code).ok();
            let [child, kernel, folder] = printed.split_whitespace().collect::<Vec<_>>()[..] else {
                panic!("{printed}");
            };
            assert!(is_running(child) && is_running(kernel));
            let connection = std::fs::read_to_string(format!("{folder}/connection.json")).unwrap();
            has(&connection, &[r#""transport":"ipc""#, folder]);
            #[cfg(unix)]
            assert_eq!(
                std::os::unix::fs::MetadataExt::mode(&std::fs::metadata(folder).unwrap()) & 0o77,
                0
            );
            let sleeping = bench.start_sleeping(language);
            end(bench, sleeping);
            eventually(|| {
                !is_running(child) && !is_running(kernel) && !std::path::Path::new(folder).exists()
            });
        }
    }
}
