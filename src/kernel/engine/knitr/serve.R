# Answers one request from the server. `messages.rs` describes the request and the events.
#
# A kernel and a console both come in through `serve`. Only the step itself can be interrupted, so
# the process is always put back in order and the last event is always sent.

# What is remembered of each document, by the name that the server has given its session.
sessions <- new.env()

# `send` takes one event. `sends_mid_step` says whether it works while output is being captured.
serve <- function(json, send, sends_mid_step = TRUE) {
  suspendInterrupts({
    request <- read_request(json)
    session <- find_session(request)
    answer(session, new_step(session, request, send, sends_mid_step), request)
  })
  invisible()
}

find_session <- function(request) {
  # The server removes a document's folder when it detaches the document.
  is_detached <- function(name) !all(dir.exists(sessions[[name]]$server_folder))
  rm(list = Filter(is_detached, setdiff(names(sessions), request$session)), envir = sessions)
  if (is.null(sessions[[request$session]])) sessions[[request$session]] <- new_session(request)
  session <- sessions[[request$session]]
  session$unloaded_document <- request$document %||% session$unloaded_document
  session
}

answer <- function(session, step, request) {
  # Leaving a debugger with Q jumps past every handler.
  status <- "interrupted"
  on.exit(finish(step, status))
  step$send(list(event = "started"))
  status <- tryCatch(
    # A jump to the top level would end a kernel.
    withRestarts(run_request(session, step, request), abort = function() "failed"),
    interrupt = function(condition) "interrupted",
    error = function(error) {
      step$error$message <- describe_error(error)
      "failed"
    }
  )
}

finish <- function(step, status) {
  step$is_over <- TRUE
  # The code may have removed this folder, without which IRkernel ends.
  tempdir(check = TRUE)
  if (!is.null(step$cleanup_error)) {
    status <- "failed"
    step$error <- list(message = step$cleanup_error, is_of_document = TRUE)
  }
  send_text(step)
  for (path in step$plots) send_figure(step, path)
  error <- if (status == "failed") step$error
  step$send(without_nulls(
    event = "finished", status = status, value = step$value, error = error, tracked = step$tracked
  ))
  # A signal that is still on its way must not hit whatever runs next.
  if (is_told_to_stop(step)) tryCatch(allowInterrupts(Sys.sleep(0.04)), interrupt = identity)
}

run_request <- function(session, step, request) {
  as_in_a_render(session, step, request, allowInterrupts(run_step(session, step, request)))
  if (step$is_skipped) "skipped" else if (step$ends_run) "ended_run" else "ran"
}

run_step <- function(session, step, request) {
  prepare <- function() prepare_step(session, step, request)
  run <- function() run_code(session, step, request)
  if (!is.null(request$tracking)) return(with_tracking(session, step, request, prepare, run))
  prepare()
  run()
}

prepare_step <- function(session, step, request) {
  stop_if_told(step)
  load_document(session, step)
  if (step$is_strict) stop_at_unreadable_chunk(session, step)
  update_params(session, request$batch)
  # To a tracked step, `params` is a variable like any other.
  if (is.null(request$tracking)) bind_params(session)
}

run_code <- function(session, step, request) {
  step$error$is_of_document <- FALSE
  owner <- if (request$kind == "chunk") session$ids[[request$number + 1]] else request$kind
  group <- switch(request$kind,
    chunk = session$blocks[[request$number + 1]],
    inline = knitr:::parse_inline(paste0("`r ", request$code, "`"), knitr::all_patterns$md),
    loose = loose_block(request$language, request$code)
  )
  if (inherits(group, "error")) stop(group)
  if (step$is_forced) group$params$eval <- TRUE
  if (request$kind == "chunk") step$own_code <- session$code[[request$number + 1]]
  if (request$kind == "loose") step$own_code <- group$params$code

  is_inline <- request$kind == "inline"
  text <- owning_new_labels(session, owner, captured(step, is_inline, knitr:::process_group(group)))
  if (is_inline) step$value <- valid_text(paste(text, collapse = ""))
  step$ends_run <- !is.null(knit_state()$terminate)
}

is_told_to_stop <- function(step) !is.null(step$stop_file) && file.exists(step$stop_file)

# A signal is not enough: `system()` takes it for itself, and on Windows R gets none.
stop_if_told <- function(step) {
  if (is_told_to_stop(step)) {
    signalCondition(structure(list(), class = c("interrupt", "condition")))
  }
}

`%||%` <- function(value, otherwise) if (is.null(value)) otherwise else value
