# Watches one step, and turns what it did into its record and an `Observation` for the server.

# Sets a fact about the running step, if there is one.
note <- function(fact, value = TRUE) {
  if (!is.null(tracker$watch)) assign(fact, value, tracker$watch)
}

start_watching <- function(session, step, words) {
  watch <- new_object(
    step = step, session = session, words = words, touches = new_object(), copies = list(),
    files = new_object(), labels = character(), loads = list(), devices = grDevices::dev.list(),
    document_code = knitr::knit_code$get(), chunk_count = environment(knitr:::chunk_counter)$n,
    lists_names = FALSE, reads_everything = FALSE, reads_unknown_files = FALSE, is_complete = FALSE,
    has_methods = FALSE, uncopied = list(), ignored_folders = ignored_folders(session, step)
  )
  if (is.null(tracker$failure)) {
    tryCatch(error = give_up, {
      # Asking for the kind of generator would count as a use of the seed.
      unbind(".Random.seed")
      watch$settings <- read_settings(setdiff(names(settings$groups), method_groups()))
      visible <- visible_values(tracker$applied)
      is_code <- vapply(visible, `[[`, "", "kind") == "code"
      restore_chunk_code(visible[is_code])
      watch$visible <- visible[!is_code]
      restore_bindings(watch$visible)
    })
  }
  watch$connections <- connection_ids()
  watch$code <- knitr::knit_code$get()
  watch$started <- proc.time()[["elapsed"]]
  step$on_chunk <- note_chunk
  tracker$watch <- watch
  if (".__S3MethodsTable__." %in% words$all) expect_new_methods()
}

stop_watching <- function(record, ids, budget_bytes) {
  watch <- tracker$watch
  tracker$watch <- NULL
  tracker$applied <- c(ids$restore, record$id)
  record$seconds <- proc.time()[["elapsed"]] - watch$started
  replaced <- if (length(ids$replaces)) records[[ids$replaces]]
  observation <- if (is.null(tracker$failure)) {
    tryCatch(observe(watch, record, replaced, budget_bytes), error = give_up)
  }
  if (is.list(observation)) return(observation)
  lift_barriers()
  list(
    reads_everything = TRUE, lists_names = TRUE, changes_settings = TRUE, reads_unknown_files = TRUE
  )
}

observe <- function(watch, record, replaced, budget_bytes) {
  bindings <- observe_bindings(watch)
  changed <- spoil_changed_values(watch, bindings$reads)
  in_place <- setdiff(changed, bindings$removes)
  values <- sapply(union(bindings$writes, in_place), hold_binding, simplify = FALSE)
  in_tables <- memory_of_tables(without_lost(watch$visible))
  is_same <- function(name) is_same_value(values[[name]], replaced$values[[name]], in_tables)
  unchanged <- Filter(is_same, names(values))
  # Later records share memory with the old objects.
  values[unchanged] <- replaced$values[unchanged]
  code <- take_chunk_code(watch)
  is_same_code <- function(name) identical(code[[name]]$box, replaced$values[[name]]$box)
  unchanged <- c(unchanged, Filter(is_same_code, names(code)))
  record$values <- c(values, code)
  record$removes <- bindings$removes
  for (held in record$values) {
    held$record <- record$id
    if (isTRUE(held$parts$has_code)) held$words <- watch$words
  }
  record$connections <- opened_connections(values, watch)

  observe_settings(watch, record)
  record$obstacle <- watch$obstacle %||% hidden_state_obstacle(watch, record)
  changes_settings <- length(record$signature) > 0 || !is.null(record$obstacle)
  if (!is.null(replaced)) replaced$values <- list()
  keep_within_budget(budget_bytes, watch$visible)
  lost <- Filter(function(entry) !identical(as.character(entry$record), replaced$id), tracker$lost)
  tracker$lost <- list()

  last_plot <- last_plot_use(watch, record)
  unbound <- setdiff(watch$words$all, names(watch$visible))
  reads <- c(bindings$reads, changed, unbound, labels_read(watch), last_plot$reads)
  files <- observe_files(watch)
  list(
    reads = as_array(reads), writes = as_array(c(names(record$values), last_plot$writes)),
    unchanged = as_array(unchanged), removes = as_array(record$removes),
    reads_everything = watch$reads_everything,
    # An error may have come from looking for any name.
    lists_names = watch$lists_names || uses_any(watch$words, computed_lookups) ||
      !watch$is_complete || isTRUE(watch$step$has_met_error),
    changes_settings = changes_settings,
    settings_unchanged = !is.null(replaced) && is.null(record$obstacle) &&
      is.null(replaced$obstacle) && identical(record$signature, replaced$signature),
    files_read = as_array(files$read), files_written = as_array(files$written),
    files_appended = as_array(files$appended), reads_unknown_files = watch$reads_unknown_files,
    lost = lost
  )
}

# A name must reach the server in the same way whatever locale the code has chosen.
as_array <- function(names) {
  names <- unique(as.character(names))
  is_utf8 <- Encoding(names) == "unknown" & validUTF8(names)
  if (any(is_utf8)) Encoding(names[is_utf8]) <- "UTF-8"
  I(valid_text(names))
}

# Why the step cannot be undone, if it touched state of which R can take no copy.
hidden_state_obstacle <- function(watch, record) {
  devices <- grDevices::dev.list()
  # The devices that a failed step has opened are about to be closed.
  if (!watch$is_complete) devices <- devices[devices %in% watch$devices]
  may_draw_on_old_device <- length(watch$devices) > 0 &&
    (uses_any(watch$words, device_functions) || isTRUE(knitr::opts_knit$get("global.device")))
  if (may_draw_on_old_device || !setequal(devices, watch$devices)) {
    return("a graphics device stayed open from one chunk to the next")
  }
  if (uses_python(watch)) {
    watch$reads_unknown_files <- TRUE
    return("what Python code did inside R cannot be undone")
  }
  if (any(grepl("^[.]__[CT]__", c(names(record$values), record$removes), useBytes = TRUE))) {
    return(s4_obstacle)
  }
  if (any(vapply(record$values, is_attached_environment, NA))) {
    return("an environment on the search path has been given a name")
  }
  if (environmentIsLocked(globalenv())) give_up(simpleError("the global environment is locked"))
}

device_functions <- c("dev.off", "dev.set", "dev.copy", "dev.print", "dev.list", "graphics.off")

uses_python <- function(watch) {
  isNamespaceLoaded("reticulate") && reticulate::py_available() && (
    isTRUE(watch$uses_python) ||
      any(grepl("^(py|reticulate|import|source_python)($|_)", watch$words$symbols, useBytes = TRUE))
  )
}
