//! What R's tracking must not cost: a slow chunk above runs once, and nothing of ours shows.

use serde_json::json;

use crate::kernels::{Bench, Installation, has};

/// A line of R that counts how often its chunk runs.
const COUNT: &str = "cat('ran\\n', file = 'runs.log', append = TRUE)";

/// The chunks are labelled `c0`, `c1` and so on.
fn document(chunks: &[&str]) -> String {
    let chunk = |(at, code)| format!("```{{r c{at}}}\n{code}\n```\n\n");
    chunks.iter().enumerate().map(chunk).collect()
}

fn having_run(chunks: &[&str]) -> Bench {
    let mut bench = Bench::new(&document(chunks));
    bench.ask("execute_all_cells").ok();
    bench
}

fn runs(bench: &Bench) -> usize {
    std::fs::read_to_string(bench.folder.path("runs.log")).unwrap().lines().count()
}

#[test]
#[ignore = "needs R"]
fn using_a_stored_plot_model_or_tibble_does_not_make_it_again() {
    let load = format!(
        "{COUNT}\nlibrary(ggplot2)\nframe <- readr::read_csv(I('a,b\\n1,2\\n2,5\\n3,4'))\n\
         fit <- glm(b ~ a, data = frame)\n\
         plot <- ggplot(frame, aes(a, b)) + geom_point() + facet_wrap(~a) + scale_y_log10()"
    );
    let mut bench = having_run(&[&load, "plot; summary(fit); nrow(frame) * 100"]);
    for (old, new, answer) in [("100", "200", "600"), ("200", "300", "900")] {
        bench.edit(old, new);
        has(&bench.chunk("c1").ok(), &[answer]);
    }
    assert_eq!(runs(&bench), 1);
}

#[test]
#[ignore = "needs R"]
fn a_later_chunks_package_is_taken_back_without_a_restart() {
    let load = format!("{COUNT}\nframe <- data.frame(a = 1:3)");
    let look = "c(environmentName(environment(filter)), isNamespaceLoaded('dplyr'))";
    let mut bench = having_run(&[&load, look, "library(dplyr); nrow(filter(frame, a > 1))"]);
    has(&bench.chunk("c1").ok(), &["\"stats\" \"FALSE\""]);
    has(&bench.chunk("c2").ok(), &["[1] 2"]);
    assert_eq!(runs(&bench), 1);
}

#[test]
#[ignore = "needs R"]
fn a_table_that_is_changed_in_place_is_not_loaded_again() {
    // The larger table is copied only once data.table is about to change it.
    for rows in ["3", "5e6"] {
        let load = format!("{COUNT}\ntable <- data.table::data.table(a = rep(1, {rows}))");
        let mut bench = having_run(&[&load, "table[2, a := a + 40]\ntable$a[2]"]);
        has(&bench.chunk("c1").ok(), &["[1] 41"]);
        bench.edit("table[2, a := a + 40]", "data.table::set(table, 2L, 'a', table$a[2] + 6)");
        for _ in 0..2 {
            has(&bench.chunk("c1").ok(), &["[1] 7"]);
        }
        assert_eq!(runs(&bench), 1);
    }
}

#[test]
#[ignore = "needs R"]
fn a_change_in_place_reaches_a_name_that_has_become_an_alias() {
    let load = "table <- data.table::data.table(a = 1)";
    let mut bench =
        having_run(&[load, "twin <- data.table::copy(table)", "table[, a := 8]", "twin$a"]);
    bench.edit("data.table::copy(table)", "table");
    has(&bench.chunk("c3").ok(), &["[1] 8"]);
}

#[test]
#[ignore = "needs R"]
fn a_chunk_is_reused_if_what_it_read_came_out_the_same() {
    let slow = format!("{COUNT}\nset.seed(2); y <- f(x) + runif(1)");
    let first =
        "library(splines); set.seed(1); other <- runif(1); x <- 1:3; f <- function(a) sum(a)";
    let mut bench = having_run(&[first, &slow, "floor(y)"]);
    bench.edit("runif(1); x", "runif(2); x");
    has(&bench.chunk("c2").ok(), &["[1] 6"]);
    assert_eq!(runs(&bench), 1);
    bench.edit("1:3", "1:4");
    has(&bench.chunk("c2").ok(), &["[1] 10"]);
    assert_eq!(runs(&bench), 2);
}

#[test]
#[ignore = "needs R"]
fn an_interrupted_chunk_leaves_nothing_for_its_next_run() {
    let slow = "x <- x + 1; box$n <- box$n + 1; options(mine = 1); Sys.sleep(250)";
    let mut bench = Bench::new(&document(&["x <- 1; box <- new.env(); box$n <- 10", slow]));
    bench.chunk("c0").ok();
    has(
        &bench.call("execute_cell", json!({ "chunk": "c1", "timeout": 2 })).error(),
        &["interrupt"],
    );
    bench.edit("options(mine = 1); Sys.sleep(250)", "paste(x, box$n, is.null(getOption('mine')))");
    has(&bench.chunk("c1").ok(), &["2 11 TRUE"]);
}

#[test]
#[ignore = "needs R"]
fn python_inside_r_starts_afresh() {
    let text = "```{r c0}\nx <- 1\n```\n\n```{python c1}\nitems = [r.x]\n```\n\n\
                ```{python c2}\nitems.append(2)\nprint(len(items), items[0])\n```\n";
    let mut bench = Bench::new(text);
    bench.ask("execute_all_cells").ok();
    bench.edit("x <- 1", "x <- 5");
    has(&bench.chunk("c2").ok(), &["2 5.0"]);
}

#[test]
#[ignore = "needs R"]
fn nothing_of_ours_shows_and_the_oldest_r_rewinds_too() {
    let chunks = [
        "b <- 2; a <- 1",
        "a <- a + 10; library(splines)\nunlist(as.list(globalenv())[c('a', 'b')])\n\
         toString(ls(all.names = TRUE))",
        "file(stop('mine'))",
    ];
    for installation in [Installation::Newest, Installation::Oldest] {
        let select = |command: &mut _, _: &_| installation.select(command);
        let mut bench = Bench::with("report.Rmd", &document(&chunks), select);
        bench.chunk("c0").ok();
        for _ in 0..2 {
            has(&bench.chunk("c1").ok(), &["11  2", "\"a, b\""]);
        }
        has(&bench.chunk("c2").error(), &["Error in file(stop(\"mine\")): mine"]);
    }
}
