//! The oldest knitr that we support, and those that we do not.

use serde_json::json;

use super::{Bench, Installation, R, has, sizes};
use crate::support::program;

fn with_oldest_knitr(text: &str) -> Bench {
    Bench::with("report.Rmd", text, |command, _| Installation::Oldest.select(command))
}

#[test]
#[ignore = "needs the oldest R"]
fn the_oldest_knitr_runs_every_chunk() {
    let mut bench = with_oldest_knitr(
        "```{r}\npackageVersion('knitr')\n```\n```{r second}\nf <- function() stop('boom')\n\
         {cat('so far\\n'); plot(1); f()}\n```\n",
    );
    let reply = bench.call("execute_all_cells", json!({ "restart": true })).error();
    has(
        &reply,
        &["1.42", "so far", "Error in f(): boom", "(second), line 6", "1 chunk ran, 1 failed."],
    );
    assert_eq!(bench.code("1; message('m'); warning('w')").ok(), "[1] 1\nm\nWarning: w");
    has(&bench.code("knitr::kable(data.frame(a = 7))").ok(), &["|  7|"]);
    assert_eq!(sizes(&bench.code("plot(1); abline(h = 1)")), [(672, 480)]);
    assert_eq!(sizes(&bench.code("plot(1)\nstop('late')")).len(), 1);
    bench.folder.write("child.Rmd", "Text\n\n```{r kid}\nstop('young')\n```\n");
    has(&bench.code("#| child: child.Rmd").error(), &["young", "\n  in lines ", "child.Rmd"]);
    let sleeping = bench.start_sleeping("r");
    bench.ask("interrupt_kernel").ok();
    has(&bench.server.finish_call(&sleeping).error(), &["so far", "was interrupted"]);
}

#[test]
#[ignore = "needs R"]
fn a_knitr_that_we_cannot_use_is_refused_before_anything_runs() {
    for (version, cause) in [("1.41", "needs 1.42 or later"), ("9.0", "parse_block, parse_inline")]
    {
        let text = "```{r}\nfile.create('ran')\n```\n";
        let mut bench = Bench::with("a.Rmd", text, |command, folder| {
            command.env("RMD_EDITOR_LOG", "off").env("R_LIBS", folder.path("library"));
        });
        let folder = &bench.folder;
        folder.write("knitr/DESCRIPTION", format!("Package: knitr\nVersion: {version}\n"));
        folder.write("knitr/NAMESPACE", "");
        folder.write("knitr/R/code.R", "parse_block <- function(renamed) NULL\n");
        folder.write("library/keep", "");
        let arguments = ["CMD", "INSTALL", "-l", &folder.path("library"), &folder.path("knitr")];
        assert!(program("R").args(arguments).output().unwrap().status.success());
        has(&bench.ask("execute_all_cells").error(), &[&format!("has knitr {version}"), cause]);
        assert!(!bench.folder.names().contains(&"ran".to_owned()));
    }
}

#[test]
#[ignore = "needs R"]
fn a_failure_of_our_own_r_code_fails_the_run() {
    let breaks_us = "assignInNamespace('chunk_counter', 'broken', 'knitr')";
    let mut bench = Bench::new(&format!("```{{r}}\n{breaks_us}\n```\n{R}"));
    let reply = bench.call("execute_all_cells", json!({ "stop_on_error": false })).error();
    has(&reply, &["could not put R back in order", "1 failed, 1 not reached"]);
}
