# The surroundings that `knitr::knit()` and `rmarkdown::render()` give a document's code.
#
# They exist only while a step runs. In between, the document's knitr settings, R options and
# `params` are kept in its session, and the process has its own back: it may be somebody's console.

knit_state <- function() knitr:::.knitEnv

knit_tables <- function() {
  list(
    knitr::opts_chunk, knitr::opts_current, knitr::opts_hooks, knitr::opts_knit,
    knitr::opts_template, knitr::knit_code, knitr::knit_hooks, knitr::knit_patterns,
    knitr:::knit_concord, knitr:::knit_log, knitr:::dep_list
  )
}

get_knitr <- function() {
  list(
    tables = lapply(knit_tables(), function(table) table$get()),
    state = as.list(knit_state(), all.names = TRUE),
    count = environment(knitr:::chunk_counter)$n
  )
}

set_knitr <- function(settings) {
  Map(function(table, values) table$restore(values), knit_tables(), settings$tables)
  rm(list = names(knit_state()), envir = knit_state())
  list2env(settings$state, knit_state())
  assign("n", settings$count, environment(knitr:::chunk_counter))
}

# The R options that a render sets, or that must not reach the process's own code. The document's
# code may change them, and then its values hold for its later steps.
render_options <- function() {
  list(
    knitr.in.progress = TRUE, useFancyQuotes = FALSE, device = knitr:::pdf_null,
    htmltools.preserve.raw = TRUE, rlang_trace_top_env = NULL, try.outFile = NULL,
    help_type = "text", pager = print_pages, encoding = getOption("encoding")
  )
}

new_session <- function(request) {
  outside <- get_knitr()
  on.exit(set_knitr(outside))
  knitr::knit_code$restore()
  knitr::pat_md()
  knitr::render_markdown()
  knitr::opts_knit$set(progress = FALSE, rmarkdown.version = 2, rmarkdown.runtime = "static")
  list2env(list(
    knitr = get_knitr(), options = render_options(), owners = character(), parsed = character(),
    options_before = list(),
    folder = file.path(tempdir(), paste0("rmd-editor-", request$session)),
    server_folder = Filter(dir.exists, dirname(as.character(request$stop_file)))
  ))
}

# One action that fails must not keep the others from putting things back, but it fails the step.
clean_up <- function(step, actions) {
  for (action in actions) {
    tryCatch(action(), error = function(error) {
      step$cleanup_error <- step$cleanup_error %||% paste0(
        "rmd-editor could not put R back in order after this code, so later results may be wrong. ",
        "Start a new kernel. ", describe_error(error)
      )
    })
  }
}

as_in_a_render <- function(session, step, request, code) {
  undo <- list()
  on.exit(clean_up(step, undo))
  afterwards <- function(action) undo <<- c(action, undo)

  # The old folder may have been removed, before or during the step.
  old_folder <- setwd(dirname(request$path))
  afterwards(function() if (isTRUE(dir.exists(as.character(old_folder)))) setwd(old_folder))

  old_options <- options(session$options)
  afterwards(function() session$options <- options(old_options))

  devices <- grDevices::dev.list()
  device <- grDevices::dev.cur()
  afterwards(function() {
    # In our own kernel a later chunk may want the device that this one opened.
    if (request$is_attached || !step$is_complete) {
      lapply(setdiff(grDevices::dev.list(), devices), grDevices::dev.off)
    }
    if (device %in% grDevices::dev.list()) grDevices::dev.set(device)
  })
  if (request$is_attached) hide_devices(afterwards)

  leave_unattended(afterwards)
  for (module in c("artist", "pyplot")) {
    afterwards(add_hook(paste0("reticulate::matplotlib.", module, "::load"), size_python_figures))
  }

  outside <- get_knitr()
  afterwards(function() {
    # From version 1.44, knitr locks this table while a chunk runs.
    if (!is.null(knitr::opts_current$lock)) knitr::opts_current$lock(FALSE)
    session$knitr <- get_knitr()
    set_knitr(outside)
  })
  set_knitr(session$knitr)
  session$envir <- getOption("rmd.editor.envir", globalenv())
  if (!is.environment(session$envir)) {
    stop("The option rmd.editor.envir must be an environment.", call. = FALSE)
  }
  state <- list(knit_global = session$envir, input.dir = getwd(), terminate = NULL)
  list2env(state, knit_state())
  knitr::opts_knit$set(output.dir = getwd())
  knitr:::knit_concord$set(infile = basename(request$path))

  session$afterwards <- afterwards
  code
  step$is_complete <- TRUE
}

# As matplotlib loads, reticulate takes the size from the first Python chunk that ever ran.
size_python_figures <- function(...) {
  size <- c(knitr::opts_current$get("fig.width"), knitr::opts_current$get("fig.height"))
  if (length(size) == 2) reticulate::import("matplotlib")$rc("figure", figsize = size)
}

# Returns the function that removes the hook again.
add_hook <- function(name, hook) {
  setHook(name, hook)
  is_other <- function(other) !identical(other, hook)
  function() setHook(name, Filter(is_other, getHook(name)), "replace")
}

# Binds a name, locked, and returns the function that puts back what was there.
replace_binding <- function(name, value, envir) {
  is_bound <- function() exists(name, envir, inherits = FALSE)
  bind <- function(value, is_locked) {
    if (is_bound()) unlockBinding(name, envir)
    assign(name, value, envir)
    if (is_locked) lockBinding(name, envir)
  }
  was_bound <- is_bound()
  was_locked <- was_bound && bindingIsLocked(name, envir)
  old <- if (was_bound) envir[[name]]
  bind(value, TRUE)
  function() {
    if (was_bound) bind(old, was_locked) else if (is_bound()) rm(list = name, envir = envir)
  }
}

# The values given to a batch last until the next batch, or until the header's `params` are edited.
update_params <- function(session, batch) {
  declared <- session$document$params
  is_new_batch <- !is.null(batch) &&
    (batch$resets_params || !identical(batch$params, session$given))
  if (is_new_batch || !identical(declared, session$declared)) {
    has_params <- !is.null(declared) || !is.null(batch$params)
    session$params <- if (has_params) make_params(session$document, batch$params)
    session$declared <- declared
    session$given <- batch$params
  }
}

bind_params <- function(session) {
  if (is.null(session$params)) return()
  put_back <- replace_binding("params", session$params, session$envir)
  session$afterwards(function() {
    # After rm(list = ls()), a render goes on without them.
    session$params <- session$envir[["params"]]
    put_back()
  })
}

make_params <- function(document, given) {
  declared <- knitr::knit_params(c("---", document$header, "---"))
  params <- lapply(declared, function(param) param$value)
  given <- as_params(jsonlite::parse_json(given %||% "{}"))
  undeclared <- setdiff(names(given), names(params))
  if (length(undeclared)) {
    stop(
      "These params are not declared in the YAML header: ", toString(undeclared),
      ". Add them under `params:`, or leave them out.",
      call. = FALSE
    )
  }
  params[names(given)] <- given
  params
}
