//! The limit on idle kernels, and documents that go away while their kernels live.

use serde_json::json;

use super::{Bench, PYTHON, R, eventually, has, is_running};

const PID: &str = "import os; os.getpid()";

impl Bench {
    /// Makes later calls go to this document, which is created if need be.
    fn switch_to(&mut self, name: &str) -> &mut Self {
        self.path = self.folder.write(name, PYTHON);
        self
    }
}

#[test]
#[ignore = "needs ipykernel"]
fn only_eight_idle_kernels_are_kept() {
    let mut bench = Bench::new(PYTHON);
    let pids: Vec<_> =
        (0..10).map(|it| bench.switch_to(&format!("{it}.qmd")).code(PID).ok()).collect();
    eventually(|| !is_running(&pids[0]) && !is_running(&pids[1]));
    assert!(pids[2..].iter().all(|pid| is_running(pid)));
}

#[test]
#[ignore = "needs ipykernel"]
fn the_least_recently_used_kernel_goes_and_its_document_is_told_once() {
    let mut bench = Bench::with("busy.qmd", PYTHON, |command, _| {
        command.env("RMD_EDITOR_IDLE_KERNELS", "2");
    });
    let sleeping = bench.start_sleeping("python");
    for name in ["a.qmd", "b.qmd", "a.qmd", "c.qmd"] {
        bench.switch_to(name).code("x = 5").ok();
    }
    assert_eq!(bench.switch_to("a.qmd").code("x").ok(), "5");
    assert_eq!(bench.switch_to("busy.qmd").kernels(), "alive\npython3: busy");

    let notice = "kernel (python3) was shut down to free memory";
    bench.switch_to("b.qmd");
    has(&bench.ask("get_kernel_state").ok(), &["not started\n", notice]);
    has(&bench.ask("restart_kernel").error(), &["No kernel is running", notice]);
    has(&bench.code("x").error(), &[notice, "RMD_EDITOR_IDLE_KERNELS", "NameError"]);
    assert_eq!(bench.code("1").ok(), "1");

    bench.switch_to("busy.qmd").ask("interrupt_kernel").ok();
    has(&bench.server.finish_call(&sleeping).error(), &["was interrupted"]);
}

#[test]
#[ignore = "needs R and ipykernel"]
fn a_renamed_or_deleted_document_can_still_be_stopped() {
    for (language, text) in [("r", R), ("python", PYTHON)] {
        let mut bench = Bench::new(text);
        let (old, new) = (bench.path.clone(), bench.folder.path("new.Rmd"));
        let other = bench.folder.write("other.Rmd", "Other text\n");
        for name in [&old, &new] {
            let sleeping = bench.start_sleeping(language);
            std::fs::rename(&old, &new).unwrap();
            has(&bench.ask("get_kernel_state").ok(), &["busy"]);
            let unrelated = bench.server.on(&other, "interrupt_kernel", json!({}));
            has(&unrelated.error(), &["No kernel is running"]);
            has(&bench.server.on(name, "interrupt_kernel", json!({})).ok(), &["Interrupt sent"]);
            has(&bench.server.finish_call(&sleeping).error(), &["was interrupted"]);
            std::fs::rename(&new, &old).unwrap();
        }
        let sleeping = bench.start_sleeping(language);
        std::fs::remove_dir_all(bench.folder.path("")).unwrap();
        assert_eq!(bench.ask("shutdown_kernel").ok(), "Kernel shut down.");
        has(&bench.server.finish_call(&sleeping).error(), &["it was shut down"]);
        has(&bench.ask("shutdown_kernel").error(), &["does not exist"]);
    }
}
