# Collects what a step prints, draws and fails with, while knitr runs it.
#
# Text goes straight to a file, so it outlasts an error, an interrupt and a crash. Our hooks wrap
# the document's own, and leave alone any knitting that the document's code does by itself.

# The compiler's level during a step, in a kernel that runs with the compiler off between steps.
jit_level <- NULL

new_step <- function(session, request, send, sends_mid_step) {
  if (!dir.exists(session$folder)) dir.create(session$folder, recursive = TRUE, mode = "0700")
  sends_text <- is.null(request$output_file)
  output <- request$output_file %||% file.path(session$folder, "output")
  if (sends_text) unlink(output)
  list2env(list(
    send = send, sends_text = sends_text, sends_mid_step = sends_mid_step, sent_bytes = 0,
    output = output, stop_file = request$stop_file, figures = file.path(session$folder, "figures/"),
    error = list(message = "Error: the code aborted.", is_of_document = TRUE),
    is_forced = request$is_forced, is_strict = isTRUE(request$batch$is_strict),
    plots = character(), chunks_seen = 0, ends_run = FALSE,
    is_skipped = FALSE, is_evaluating = FALSE, is_complete = FALSE, is_over = FALSE
  ))
}

# The document's `encoding` option is for its own files, and must not re-encode our text.
in_native_encoding <- function(code) {
  old_options <- options(encoding = "native.enc")
  on.exit(options(old_options))
  code
}

say <- function(step, ..., end = "\n") {
  text <- paste(c(...), collapse = "")
  if (grepl("\n$", text, useBytes = TRUE)) end <- ""
  in_native_encoding(cat(text, end, file = step$output, sep = "", append = TRUE))
}

sink_into <- function(path) in_native_encoding(sink(path, append = TRUE))

captured <- function(step, is_inline, code) {
  note_failure <- function(error, calls) {
    step$is_failing <- TRUE
    step$error$calls <- I(call_stack(step, calls))
    step$error$line <- failing_line(step, error)
  }
  # When `stop()` is given a condition that is not an error, only this option gets to see it.
  old_options <- options(error = function() {
    step$error$message <- valid_text(geterrmessage())
    note_failure(simpleError(step$error$message), sys.calls())
  })
  sinks <- sink.number()
  on.exit({
    options(old_options)
    drop_sinks(sinks)
    unwrap_hooks(step)
    knitr::opts_chunk$delete("rmd.editor")
    knitr::opts_hooks$delete("rmd.editor")
  })
  if (!is.null(jit_level)) {
    compiler::enableJIT(jit_level)
    on.exit(jit_level <<- compiler::enableJIT(0), add = TRUE, after = FALSE)
  }
  # Outside a chunk's own code, what gets printed is knitr's chatter.
  sink_into(if (is_inline) step$output else nullfile())
  step$is_evaluating <- is_inline
  knitr::opts_chunk$set(rmd.editor = TRUE)
  knitr::opts_hooks$set(rmd.editor = function(options) adjust_options(step, options))
  withCallingHandlers(code,
    error = function(error) {
      note_failure(error, sys.calls())
      rescue_python(step, error)
    },
    interrupt = function(condition) {
      step$is_failing <- TRUE
      rescue_python(step, condition)
    },
    warning = function(warning) {
      if (getOption("warn") >= 2) return()
      say(step, "Warning: ", conditionMessage(warning))
      tryInvokeRestart("muffleWarning")
    },
    message = function(message) {
      text <- conditionMessage(message)
      # This is how knitr names the place in a child document. Older versions do it before our
      # handler has seen the error.
      names_place <- isTRUE(step$is_failing) && startsWith(text, "\nQuitting from ") ||
        grepl("^\n?Quitting from lines ", text, useBytes = TRUE)
      if (names_place) {
        step$error$within <- step$error$within %||% trimws(sub("Quitting from", "", text))
      } else {
        say(step, text, end = "")
      }
      tryInvokeRestart("muffleMessage")
    }
  )
}

drop_sinks <- function(number) while (sink.number() > number) sink()

is_own_knitting <- function(step) step$is_evaluating && !isTRUE(knitr::opts_knit$get("child"))

# The last of the option hooks, for the step's chunk and for those of its children.
adjust_options <- function(step, options) {
  if (step$is_over || is_own_knitting(step)) return(options)
  stop_if_told(step)
  wrap_hooks(step)
  if (!is.null(step$on_chunk)) step$on_chunk(options)
  is_drawn <- options$engine == "R" && is.null(options$child) &&
    !identical(options$fig.keep, "none")
  # A bad device stops a render. Only a strict run fails too, since at other times the chunk that
  # corrects the default must be able to run.
  if (step$is_strict && is_drawn) {
    options$rmd.editor.device <- list(
      dev = options$dev, fig.ext = knitr:::dev2ext(options), dev.args = options$dev.args
    )
  }
  # With its cache off, knitr would warn of the chunks that depend on this one.
  if (isTRUE(options$cache > 0)) knitr:::dep_list$delete(options$label)
  if (!identical(options$dev, "ragg_png")) options$dev <- "png"
  options[c("fig.path", "fig.ext", "fig.retina", "cache")] <- list(step$figures, "png", 1, FALSE)
  options$dev.args <- png_arguments(options$dev.args, options$dev)
  if (!identical(options$fig.show, "hide")) options$fig.show <- "asis"
  options$animation.hook <- NULL
  if (step$is_evaluating) return(options)

  step$chunks_seen <- step$chunks_seen + 1
  step$line <- NULL
  step$runs_own_code <- step$chunks_seen == 1 &&
    identical(as.character(options$code), as.character(step$own_code))
  if (step$chunks_seen == 1) {
    if (step$is_forced) options$eval <- TRUE
    step$is_skipped <- !is.numeric(options$eval) && isFALSE(as.logical(unname(options$eval)))
  }
  # Another engine returns its output as Markdown. With these options that is the bare text.
  if (options$engine != "R") {
    options[c("echo", "include", "results", "message")] <- list(FALSE, TRUE, "asis", FALSE)
  }
  options
}

# The document may have meant its arguments for another device.
png_arguments <- function(arguments, device) {
  if (is.list(arguments[[device]])) return(arguments[[device]])
  arguments[names(arguments) %in% c("bg", "background"[device != "png"], "pointsize", "type")]
}

wrappers <- list(
  evaluate = function(step, inner, ...) {
    if (step$is_evaluating) inner(...) else evaluate_chunk(step, inner, ...)
  },
  plot = function(step, inner, x, options) {
    if (is_own_knitting(step)) return(inner(x, options))
    step$plots <- union(step$plots, normalizePath(x, mustWork = FALSE))
    text <- inner(x, options)
    if (step$is_evaluating) text else ""
  },
  chunk = function(step, inner, x, options) {
    if (!step$is_evaluating && options$engine != "R") say_block(step, x)
    inner(x, options)
  }
)

say_block <- function(step, text) {
  text <- gsub("^\n+|\n+$", "", paste(text, collapse = "\n"), useBytes = TRUE)
  if (nzchar(text)) say(step, text)
}

wrap_hooks <- function(step) {
  lapply(names(wrappers), function(name) {
    inner <- knitr::knit_hooks$get(name)
    if (identical(attr(inner, "step"), step)) return()
    # The document may save this hook and call it from its own, even after the step is over.
    hook <- function(...) if (step$is_over) inner(...) else wrappers[[name]](step, inner, ...)
    hook <- structure(hook, step = step, inner = inner)
    knitr::knit_hooks$set(structure(list(hook), names = name))
  })
}

unwrap_hooks <- function(step) {
  hooks <- knitr::knit_hooks$get(names(wrappers))
  knitr::knit_hooks$set(lapply(hooks, function(hook) attr(hook, "inner") %||% hook))
}
