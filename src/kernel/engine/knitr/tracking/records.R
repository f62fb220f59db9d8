# Keeps what each step did, and makes R look as if only some of the steps had run.
#
# This is the entry to the folder, and R's half of `kernel/tracking.rs`. Nothing here decides what
# runs. A record has the `values` that its step bound, the names that it `removes`, its changes to
# the `settings`, and an `obstacle` if it did something that cannot be undone in this process.

# With a parent, an object would keep the values in its maker's frame alive.
new_object <- function(...) list2env(list(...), parent = emptyenv(), hash = TRUE)

# By id. The record "start" has what was there before any step.
records <- new.env()

# `applied` has the ids of the records that R now reflects. `watch` collects what the running step
# does, and is NULL between steps. `failure` says why no record can be undone any more.
tracker <- new_object(applied = character(), lost = list(), watch = NULL, failure = NULL)

new_record <- function(id, depth = 0) {
  records[[id]] <- new_object(
    id = id, depth = depth, seconds = 0, values = list(), removes = character(), settings = list()
  )
}

# Calls `prepare`, which loads the document, then restores, then calls `run` and observes it. The
# answer for the server is left in `step$tracked`.
with_tracking <- function(session, step, request, prepare, run) {
  ids_in <- function(field) as.character(request$tracking[[field]])
  ids <- sapply(c("record", "restore", "replaces", "forget"), ids_in, simplify = FALSE)
  record <- new_record(ids$record, depth = length(ids$restore))
  step$tracked <- list(observed = list(lists_names = TRUE))
  on.exit(if (!is.null(step$tracked$observed)) {
    suspendInterrupts(forget_records(c(ids$replaces, ids$forget)))
  })
  suspendInterrupts(if (is.null(records$start)) start_tracking(session))
  beneath_settings(session, prepare())

  words <- words_of_request(session, request)
  # Code from outside the document must be able to run on things as they are.
  wary_of <- if (request$kind != "loose") words
  suspendInterrupts({
    obstacle <- find_obstacle(ids$restore, wary_of) %||% restore_records(session, ids)
    if (is.null(obstacle)) start_watching(session, step, words)
  })
  if (!is.null(obstacle)) {
    step$tracked <- list(needs_restart = obstacle)
    step$is_skipped <- TRUE
    return()
  }
  on.exit(add = TRUE, after = FALSE, suspendInterrupts({
    step$tracked <- list(observed = stop_watching(record, ids, request$tracking$budget_bytes))
  }))
  run()
  note("is_complete")
}

start_tracking <- function(session) {
  # R needs this to turn the compiler on or off, which we do while a package loads.
  loadNamespace("compiler")
  start <- new_record("start")
  start$values <- sapply(names(globalenv()), hold_binding, simplify = FALSE)
  if (!identical(session$envir, globalenv())) {
    tracker$failure <- "the option rmd.editor.envir is set"
  }
  watch_files()
  watch_whole_environment()
  watch_random_seed()
  watch_packages()
  settings$baseline <- read_settings(names(settings$groups))
}

find_obstacle <- function(restore, words) {
  if (!all(restore %in% names(records))) return("R no longer has the results of an earlier chunk")
  if (!is.null(tracker$failure) && !identical(restore, tracker$applied)) return(tracker$failure)
  undone <- setdiff(tracker$applied, restore)
  obstacles <- unlist(lapply(mget(undone, records), function(record) record$obstacle))
  obstacles[[1]] %||% package_obstacle(restore, words) %||% last_plot_obstacle(restore, words)
}

# Returns NULL, or why that failed.
restore_records <- function(session, ids) {
  if (!is.null(tracker$failure)) return(NULL)
  tryCatch(
    {
      restore_settings(tracker$applied, ids$restore)
      tracker$applied <- ids$restore
      close_connections(c(ids$replaces, ids$forget), ids$restore)
      forget_records(setdiff(ids$forget, ids$replaces))
      hold_params(session$params)
      NULL
    },
    error = give_up
  )
}

give_up <- function(error) {
  tracker$failure <- valid_text(paste0("R's state cannot be kept (", conditionMessage(error), ")"))
}

# A record that R still reflects keeps what is needed to undo it.
forget_records <- function(ids) {
  for (record in mget(intersect(ids, names(records)), records)) {
    record$values <- list()
    record$is_forgotten <- TRUE
  }
  is_forgotten <- unlist(eapply(records, function(record) isTRUE(record$is_forgotten)))
  rm(list = setdiff(names(which(is_forgotten)), tracker$applied), envir = records)
}

# The values, by name, that these records leave when they are applied in order.
visible_values <- function(ids) {
  applied <- unname(mget(c("start", ids), records))
  removals <- function(record) sapply(record$removes, function(name) NULL, simplify = FALSE)
  values <- do.call(c, lapply(applied, function(record) c(record$values, removals(record))))
  values <- values[!duplicated(names(values), fromLast = TRUE)]
  without_lost(values[!vapply(values, is.null, NA)])
}

without_lost <- function(values) as.list(values[!vapply(values, `[[`, NA, "is_lost")])

all_values <- function() {
  values <- eapply(records, function(record) record$values)
  without_lost(flatten(unname(values)))
}

lose_value <- function(held) {
  if (is.null(held$record)) {
    tracker$failure <- paste(held$name, "was there before any chunk ran, and has been changed")
  } else {
    entry <- list(record = as.integer(held$record), name = unclass(as_array(held$name)))
    tracker$lost[[length(tracker$lost) + 1]] <- entry
  }
  rm(list = intersect(c("box", "parts", "words"), names(held)), envir = held)
  held$is_lost <- TRUE
}
