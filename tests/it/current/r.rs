//! R's kinds of state: after any edits, each gives what it gives in a fresh process.

mod reuse;

use super::differential::{Pool, check};

/// Prints every global variable that is plain data.
const PLAIN_VALUES: &str = "for (name in ls()) if (is.atomic(get(name)) && !is.object(get(name))) \
    cat(name, '=', format(get(name)), '\\n')";

const R: Pool = Pool { file_name: "a.Rmd", language: "r", probe: PLAIN_VALUES, ..Pool::EMPTY };

#[test]
#[ignore = "needs R"]
fn variables_however_they_are_looked_up() {
    let pool = Pool {
        header: "---\nparams:\n  size: 2\n---\n",
        first: &["x <- 1; y <- 2; f <- function(a) a + x"],
        chunks: &[
            "x <- x + @N@; x",
            "x <- 1",
            "y <- f(@N@); y",
            "f <- function(a) a * y + @N@",
            "z <- get(paste0('', 'x')) + @N@",
            "if (exists('z')) rm(z)",
            "has <- exists(paste0('', 'z')); has",
            "found <- get0('z', ifnotfound = -1); found",
            "tried <- tryCatch(z + 1, error = function(error) 0); tried",
            "#| error: true\neval(str2lang('z'))",
            "count <- length(setdiff(ls(), c('count', 'name'))); count",
            "total <- sum(unlist(Filter(is.numeric, as.list(globalenv())[c('x', 'y')]))); total",
            "sum <- function(...) @N@",
            "added <- sum(1, 2); added",
            "`%+%` <- function(a, b) a + b + @N@",
            "#| error: true\n1 %+% 2",
            "for (i in 1:@N@) x[1] <- x[1] + i",
            "slope <- unname(coef(lm(I(a * x) ~ a, data.frame(a = 1:3)))[2]); slope",
            "delayedAssign('lazy', { cat('forced\\n'); x * @N@ })",
            "#| error: true\nlazy",
            "if (!exists('live')) makeActiveBinding('live', function() y + @N@, globalenv())",
            "#| error: true\nlive",
            "fixed <- @N@; lockBinding('fixed', globalenv())",
            "#| error: true\nfixed <- 0",
            "y <- params$size + @N@",
            "#| eval: !expr x > 4\ny <- y + 100",
            "x <- x * 2; stop('broken'); x <- 0",
            "forked <- parallel::mclapply(1:2, function(i) x + i, mc.cores = 2)[[2]]; forked",
        ],
        inline: &["`r x`", "`r (y <- y + 1)`"],
        console: &["x <- 99", "z <- 5", "rm(y)", "f(1)"],
        params: &["{\"size\": @N@}"],
        ..R
    };
    check(&pool, 0..1);
}

#[test]
#[ignore = "needs R"]
fn random_numbers_and_settings() {
    let pool = Pool {
        first: &["set.seed(1); x <- 1"],
        chunks: &[
            "set.seed(@N@)",
            "x <- runif(@N@)[1]; x",
            "drawn <- sample(100, 1); drawn",
            "RNGkind('Wichmann-Hill'); set.seed(@N@)",
            "set.seed(3); normal <- rnorm(1); normal",
            "options(digits = @N@)",
            "options(digits = 7)",
            "options(mine = @N@)",
            "options(mine = NULL)",
            "shown <- paste(format(pi), getOption('mine')); shown",
            "Sys.setenv(MINE = '@N@')",
            "Sys.unsetenv('MINE')",
            "variable <- Sys.getenv('MINE'); variable",
            "invisible(Sys.setlocale('LC_CTYPE', 'C'))",
            "locale <- Sys.getlocale('LC_CTYPE'); locale",
            "attach(list(attached = @N@), name = 'extra', warn.conflicts = FALSE)",
            "if ('extra' %in% search()) detach('extra')",
            "#| error: true\nattached",
            "knitr::opts_chunk$set(mine = @N@)",
            "option <- format(knitr::opts_current$get('mine')); option",
            "knitr::knit_hooks$set(mine = local({\n  n <- 0\n  function(before) if (before) \
             seen <<- (n <<- n + 1)\n}))",
            "knitr::opts_hooks$set(mine = function(options) { options$other <- @N@; options })",
            "other <- format(knitr::opts_current$get('other')); other",
            "knitr::knit_engines$set(mine = function(options) '@N@')",
            "engine <- is.null(knitr::knit_engines$get('mine')); engine",
            "palette(gray(0:@N@ / 9))",
            "colours <- length(palette()); colours",
        ],
        inline: &["`r runif(1)`", "`r format(pi)`"],
        console: &["runif(1)", "options(digits = 3)", "Sys.setenv(MINE = 'console')"],
        ..R
    };
    check(&pool, 0..1);
}

#[test]
#[ignore = "needs R"]
fn packages_and_methods() {
    let pool = Pool {
        first: &["thing <- structure(1, class = 'thing')\n\
                  table <- structure(data.frame(a = 1:2), class = c('data.table', 'data.frame'))"],
        chunks: &[
            "library(splines)",
            "library(data.table)",
            "library(R6)",
            "if ('package:splines' %in% search()) detach('package:splines')",
            "shifted <- data.table::shift(1:@N@); shifted",
            "options(datatable.print.class = FALSE)",
            "printed <- capture.output(print(table)); printed",
            "read <- data.table::fread(text = 'a,b\\n1,@N@')$b; read",
            "#| error: true\ndim(bs(1:9))",
            "path <- grep('^package', search(), value = TRUE); path",
            "format.thing <- function(x, ...) 'global @N@'",
            ".S3method('toString', 'thing', function(x, ...) 'registered @N@')",
            "text <- c(format(thing), toString(thing)); text",
            "setClass('Box', representation(a = 'numeric'), prototype(a = @N@))",
            "#| error: true\nnew('Box')@a",
            "invisible(setGeneric('size', function(x) @N@))",
            "#| error: true\nsize(1)",
            "data.table::setDTthreads(1)",
        ],
        console: &["library(splines)", "loadNamespace('data.table')"],
        ..R
    };
    check(&pool, 0..1);
}

#[test]
#[ignore = "needs R"]
fn the_tidyverse_and_its_plots() {
    let pool = Pool {
        first: &[
            "library(ggplot2); frame <- readr::read_csv('data.csv', show_col_types = FALSE)",
            "plot <- ggplot(frame, aes(a, b)) + geom_point()",
        ],
        chunks: &[
            "library(dplyr, warn.conflicts = FALSE)",
            "frame <- dplyr::mutate(frame, b = b * @N@); frame",
            "#| error: true\nnrow(filter(frame, b > @N@))",
            "plot <- plot + labs(title = '@N@')",
            "plot$layers[[1]]$aes_params$size <- @N@",
            "sizes <- layer_data(plot)$size; sizes",
            "ggplot(frame, aes(a, b)) + labs(title = 'last @N@')",
            "title <- format(last_plot()$labels$title); title",
            "theme_set(theme_bw(1@N@))",
            "font <- theme_get()$text$size; font",
            "update_geom_defaults('point', list(size = @N@))",
            "rlang::warn('once', .frequency = 'once', .frequency_id = 'mine')",
        ],
        files: &[("data.csv", "a,b\n1,@N@\n2,@N@\n")],
        console: &["theme_set(theme_void())", "frame <- frame[1, ]"],
        ..R
    };
    check(&pool, 0..1);
}

#[test]
#[ignore = "needs R"]
fn values_that_change_in_place() {
    let pool = Pool {
        first: &[
            "library(data.table); table <- data.table(a = c(3, 1, 2)); twin <- table",
            "column <- c(1, 2, 3); frame <- data.frame(column)",
            "box <- new.env(); box$n <- 0; boxes <- list(box)\n\
             counter <- local({ n <- 0; function() n <<- n + 1 })",
            "Tally <- R6::R6Class('Tally', list(n = 0, add = function(k) self$n <- self$n + k))\n\
             tally <- Tally$new()",
            "lines <- textConnection(as.character(1:99))",
            "base <- DBI::dbConnect(RSQLite::SQLite())\n\
             DBI::dbWriteTable(base, 't', data.frame(a = 1))",
        ],
        chunks: &[
            "table[, a := a + @N@]",
            "table[1, a := @N@]",
            "twin[, b := @N@]",
            "setorder(table, a)",
            "twin <- copy(table)",
            "shared <- table$a",
            "headings <- names(table)",
            "print(twin)",
            "setDT(frame); set(frame, 1L, 1L, @N@)",
            "first <- column[1]; first",
            "box$n <- box$n + @N@",
            "boxes[[1]]$n <- boxes[[1]]$n * 2; box$n",
            "box <- new.env(); box$n <- @N@",
            "counted <- counter(); counted",
            "tally$add(@N@); tally$n",
            "other <- tally$clone()$n; other",
            "line <- readLines(lines, 1); line",
            "DBI::dbExecute(base, 'insert into t values (@N@)')",
            "rows <- DBI::dbGetQuery(base, 'select sum(a) from t')[[1]]; rows",
            "box$n <- -1; stop('broken')",
        ],
        console: &["table[, a := 0]", "counter()", "box$n <- 50", "readLines(lines, 1)"],
        probe: "print(table); print(twin); print(frame); c(column, box$n, boxes[[1]]$n, tally$n)\n\
                mget(c('shared', 'headings', 'counted', 'line', 'rows'), ifnotfound = NA)",
        ..R
    };
    check(&pool, 0..1);
}

#[test]
#[ignore = "needs R"]
fn files_children_and_other_processes() {
    let pool = Pool {
        first: &["x <- 1", "#| label: shared\nx <- x + 1"],
        chunks: &[
            "x <- read.csv('data.csv')$a; x",
            "fast <- data.table::fread('data.csv')$a; fast",
            "input <- file('data.csv', 'r'); text <- readLines(input); close(input); text",
            "size <- file.size('data.csv') + length(list.files(pattern = 'csv$')); size",
            "source('script.R'); x",
            "#| child: child.Rmd",
            "#| file: script.R",
            "knitr::read_chunk('chunks.R')",
            "#| error: true\n<<outside>>",
            "<<shared>>",
            "#| ref.label: shared",
            "piped <- system('cat data.csv', intern = TRUE); piped",
            "#| engine: bash\ncat data.csv",
            "saved <- tempfile(); saveRDS(x, saved); x <- readRDS(saved) + @N@; rm(saved)",
            "sink(tempfile()); x <- x + @N@",
            "pdf(NULL)",
            "devices <- length(dev.list()); devices",
        ],
        files: &[
            ("data.csv", "a,b\n@N@,@N@\n"),
            ("script.R", "x <- x * @N@\n"),
            ("chunks.R", "## ---- outside\nx <- x - @N@\n"),
            ("child.Rmd", "```{r}\nx <- x + @N@\n```\n\n`r (inner <- x)`\n"),
        ],
        console: &["source('script.R')", "knitr::read_chunk('chunks.R')"],
        ..R
    };
    check(&pool, 0..1);
}
