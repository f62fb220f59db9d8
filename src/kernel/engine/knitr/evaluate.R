# Evaluates an R chunk as knitr asks, and writes each piece of output as it comes.

# Before version 1, evaluate diverts output anew for each expression, and does not show a handler
# what `knit_print()` returns.
has_old_evaluate <- function() startsWith(getNamespaceVersion("evaluate"), "0.")

evaluate_chunk <- function(step, evaluate, code, ..., stop_on_error, output_handler) {
  options <- knitr::opts_current$get()
  sinks <- sink.number()
  plots <- list()
  next_line <- 1
  on.exit({
    drop_sinks(sinks)
    step$is_evaluating <- FALSE
    wrap_hooks(step)
    # knitr saves no plot of a chunk that fails.
    if (!is.null(step$error$calls) && length(plots)) {
      while_failing(step, "the chunk's plots cannot be shown", {
        knitr::sew(knitr:::merge_low_plot(plots), options)
      })
    }
  })
  step$is_evaluating <- TRUE
  step$frame <- sys.nframe()

  handlers <- list(
    source = function(source) {
      stop_if_told(step)
      if (step$sends_mid_step) suspendInterrupts(send_text(step))
      # evaluate's own sink hands text over only after each expression, in quadratic time.
      if ((next_line == 1 || has_old_evaluate()) && sink.number() > sinks) {
        sink()
        sink_into(step$output)
      }
      step$line <- next_line
      next_line <<- next_line + max(1, lengths(strsplit(source$src, "\n", useBytes = TRUE)))
      source
    },
    text = function(text) {
      if (inherits(text, "knit_asis")) say_block(step, text)
      if (!is.object(text)) say(step, text, end = "")
    },
    graphics = function(plot) plots[[length(plots) + 1]] <<- plot,
    message = function(message) say(step, conditionMessage(message), end = ""),
    warning = function(warning) say(step, describe_condition("Warning", warning)),
    error = function(error) {
      step$has_met_error <- TRUE
      if (stop_on_error < 2) say(step, describe_error(error))
    }
  )
  if (has_old_evaluate()) handlers$value <- saying_asis_values(step, output_handler$value)
  output_handler[names(handlers)] <- handlers
  results <- evaluate(code, ..., stop_on_error = stop_on_error, output_handler = output_handler)
  step$line <- NULL
  if (length(plots)) try_render_devices(step, plots[[length(plots)]], options)
  results
}

saying_asis_values <- function(step, handler) {
  force(handler)
  function(x, visible) {
    result <- withVisible(if (length(formals(handler)) > 1) handler(x, visible) else handler(x))
    if (result$visible && inherits(result$value, "knit_asis")) say_block(step, result$value)
    if (result$visible) result$value else invisible(result$value)
  }
}

# Our plots are PNG, so a strict run also saves one with each device that the render would use.
try_render_devices <- function(step, plot, options) {
  wanted <- options$rmd.editor.device
  if (is.null(wanted) || identical(wanted$dev, options$dev)) return()
  options[names(wanted)] <- wanted
  name <- file.path(dirname(step$figures), "trial")
  save <- function(device, extension) {
    size <- c(options$fig.width[[1]], options$fig.height[[1]])
    unlink(knitr:::save_plot(plot, name, device, size[1], size[2], extension, 72, options))
  }
  Map(save, wanted$dev, wanted$fig.ext)
}
