# Offers this console: while it waits at its prompt, it looks for requests in a private folder.
# No port is opened. `input` comes from `rmd-editor r-bridge`, which has checked the folder above.

# Appends one line, unless the server has detached and removed the folder.
append_json <- function(value, path) {
  if (!dir.exists(dirname(path))) return()
  connection <- file(path, "ab")
  on.exit(close(connection))
  writeBin(charToRaw(paste0(to_json(value), "\n")), connection)
}

serve_mailbox <- function(mailbox) {
  request <- file.path(mailbox, "request.json")
  claimed <- file.path(mailbox, "claimed.json")
  # Renaming fails if the server has withdrawn the request meanwhile.
  if (file.exists(request) && suppressWarnings(file.rename(request, claimed))) {
    send <- function(event) append_json(event, file.path(mailbox, "events.jsonl"))
    serve(readBin(claimed, "raw", file.size(claimed)), send)
  }
}

offer <- function() {
  require_packages(c("knitr", "later"))
  require_knitr()
  folder <- file.path(input$folder, paste0(Sys.getpid(), "@", Sys.info()[["nodename"]]))
  unlink(folder, recursive = TRUE)
  if (!dir.create(folder, mode = "0700")) stop("Cannot create ", folder, call. = FALSE)
  append_json(describe_process(), file.path(folder, "process.json"))

  is_open <- TRUE
  withdraw <- function(...) {
    if (is_open) {
      is_open <<- FALSE
      options(rmd.editor.stop = NULL)
      unlink(folder, recursive = TRUE)
    }
    invisible()
  }
  poll <- function() {
    if (!dir.exists(folder)) withdraw()
    if (!is_open) return()
    on.exit(later::later(poll, 0.05))
    for (mailbox in list.dirs(folder, recursive = FALSE)) suspendInterrupts(serve_mailbox(mailbox))
  }
  reg.finalizer(environment(), withdraw, onexit = TRUE)
  options(rmd.editor.stop = withdraw)
  later::later(poll)
}

if (is.null(getOption("rmd.editor.stop"))) offer()
message(
  "This console is on offer to rmd-editor as process ", Sys.getpid(),
  ": ask the agent to attach.\n",
  "To withdraw it, run getOption(\"rmd.editor.stop\")()"
)
