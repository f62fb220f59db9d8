# Keeps a step from waiting for keys, and from ending a process that is not the document's to end.
#
# In a console this also prevents a crash. A step runs while R waits at its prompt; if the step then
# waits for keys too and is interrupted, R crashes.

# `afterwards` takes each function that puts something back.
leave_unattended <- function(afterwards) {
  replace <- function(name, value, envir = baseenv()) {
    afterwards(replace_binding(name, value, envir))
  }
  replace("quit", refuse_to_quit)
  replace("q", refuse_to_quit)
  replace("readline", answer_nothing)
  if (!interactive()) return()

  replace("browser", function(...) invisible())
  replace("stdin", function() textConnection(character()))
  replace("file.choose", refuse_to_ask)
  replace("menu", refuse_to_ask, asNamespace("utils"))
  if ("package:utils" %in% search()) replace("menu", refuse_to_ask, as.environment("package:utils"))
  was_debugging <- debuggingState(FALSE)
  afterwards(function() debuggingState(was_debugging))
  before_each_page(afterwards, function() grDevices::devAskNewPage(FALSE))
  # Python's `input()` comes to this function.
  quieten_python <- function(...) {
    reticulate <- asNamespace("reticulate")
    if (!is.null(reticulate$readline)) replace("readline", answer_nothing, reticulate)
  }
  if (isNamespaceLoaded("reticulate")) quieten_python()
  afterwards(add_hook(packageEvent("reticulate", "onLoad"), quieten_python))
}

refuse_to_quit <- function(...) {
  advice <- "To end early, use knitr::knit_exit()."
  stop("quit() would end R, and a render with it. ", advice, call. = FALSE)
}

refuse_to_ask <- function(...) stop("This needs an answer, and nobody is there to give one.")

answer_nothing <- function(prompt = "") {
  cat(prompt, "\n", sep = "")
  ""
}

# Prints help pages, without the backspaces that underline their headings.
print_pages <- function(files, header, title, delete.file) { # nolint: object_name_linter.
  for (file in files) writeLines(gsub("_\b", "", readLines(file), fixed = TRUE, useBytes = TRUE))
  if (delete.file) unlink(files)
}
