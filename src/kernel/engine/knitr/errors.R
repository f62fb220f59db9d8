# Describes an error in terms of the document's own code, without knitr's frames or ours.

describe_error <- function(error) describe_condition("Error", error)

describe_condition <- function(kind, condition) {
  call <- conditionCall(condition)
  is_users_call <- is.call(call) && !is_evaluation(call) &&
    !calls_one_of(call, c("parse", "py_call_impl"))
  place <- if (is_users_call) paste(" in", call_text(call))
  valid_text(paste0(kind, place, ": ", paste(conditionMessage(condition), collapse = "\n")))
}

calls_one_of <- function(call, names) is.name(call[[1]]) && as.character(call[[1]]) %in% names

is_evaluation <- function(call) {
  calls_one_of(call, "eval") && length(call) > 2 && identical(call[[3]], quote(envir))
}

# Whether this is R calling a condition handler: such a call holds the function and the condition
# themselves, not their names.
is_handling <- function(call) {
  is.function(call[[1]]) && length(call) == 2 && inherits(call[[2]], "condition")
}

call_text <- function(call) {
  lines <- valid_text(deparse(call, width.cutoff = 80, nlines = 2))
  if (length(lines) > 1 || nchar(lines) > 100) paste(substr(lines[1], 1, 100), "...") else lines
}

# The calls from the document's code down to the error, the outermost first.
call_stack <- function(step, calls) {
  if (!step$is_evaluating) return(character())
  calls <- utils::head(calls[-seq_len(step$frame %||% 1)], -1)
  # `eval` has two frames.
  start <- Position(is_evaluation, calls, right = is.null(step$frame))
  if (is.na(start)) return(character())
  calls <- Filter(Negate(is_evaluation), calls[-seq_len(start)])
  signalling <- c(".handleSimpleError", "signalCondition", "signal_abort", ".signalSimpleWarning")
  end <- Position(function(call) calls_one_of(call, signalling) || is_handling(call), calls)
  if (!is.na(end)) calls <- calls[seq_len(end - 1)]
  vapply(calls, call_text, "")
}

# The line of the chunk's code, if knitr is running that code as it is written.
failing_line <- function(step, error) {
  if (!isTRUE(step$runs_own_code) || !step$is_evaluating) return(NULL)
  if (!is.null(step$line)) return(step$line)
  message <- valid_text(conditionMessage(error))
  syntax <- regmatches(message, regexec("<(text|input)>:([0-9]+):", message))[[1]]
  if (length(syntax)) min(as.integer(syntax[3]), length(step$own_code))
}

# reticulate holds a chunk's output until the chunk ends, and drops it if the chunk fails. Only the
# frame of its engine still has that output, and knows which statement was running.
rescue_python <- function(step, condition) {
  if (!isNamespaceLoaded("reticulate")) return()
  is_engine <- function(number) identical(sys.function(number), reticulate::eng_python)
  number <- Find(is_engine, seq_len(sys.nframe()))
  # Before `range` is set, no statement has run.
  if (is.null(number) || is.null(sys.frame(number)$range)) return()
  engine <- sys.frame(number)
  while_failing(step, "the chunk's output so far cannot be shown", {
    say_block(step, unlist(knitr::sew(engine$outputs$data(), engine$options)))
    lines <- engine$range[1]:engine$range[2]
    if (step$runs_own_code) step$error$line <- lines[!grepl("^\\s*(#|$)", engine$code[lines])][1]
    if (inherits(condition, "python.builtin.BaseException")) {
      frames <- unlist(reticulate::import("traceback")$format_tb(condition$`__traceback__`))
      step$error$calls <- I(valid_text(sub("(?s)^.*?, in ([^\n]*).*", "\\1", frames, perl = TRUE)))
    }
  })
}

# Runs our own code while the document's error is on its way up. A second error must not take the
# place of that one, so it is reported as a warning.
while_failing <- function(step, consequence, code) {
  tryCatch(code, error = function(error) {
    say(step, "Warning: ", consequence, ": ", conditionMessage(error))
  })
}
