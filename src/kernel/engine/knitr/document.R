# Keeps knitr's picture of the document up to date: its chunks, and the defaults from its header.
#
# knitr reads each chunk apart from the others, so one that it refuses does not keep the rest from
# running. What running has added, such as the code from `read_chunk()`, outlasts an edit.

load_document <- function(session, step) {
  document <- session$unloaded_document
  if (!is.null(document)) {
    apply_defaults(session, step, document)
    suspendInterrupts({
      load_chunks(session, document$chunks)
      session$document <- document
      session$unloaded_document <- NULL
    })
  }
  # Loading rmarkdown takes longer than starting knitr, so it waits until it may be wanted.
  if (session$document$mentions_metadata && requireNamespace("rmarkdown", quietly = TRUE)) {
    metadata <- suppressWarnings(yaml::yaml.load(session$document$header, eval.expr = FALSE))
    session$afterwards(replace_binding("metadata", as.list(metadata), asNamespace("rmarkdown")))
  }
}

load_chunks <- function(session, chunks) {
  old <- knitr::knit_code$get()
  knitr::knit_code$restore()
  knitr:::dep_list$restore()
  knitr:::chunk_counter(reset = TRUE)
  assign("labels", NULL, knit_state())

  sources <- vapply(chunks, function(chunk) paste(unlist(chunk), collapse = "\n"), "")
  session$ids <- make.unique(sources)
  # An unreadable chunk is kept as its error, which is raised when that chunk is to run.
  session$blocks <- lapply(chunks, function(chunk) {
    tryCatch(parse_block(chunk$header, as.character(chunk$lines)), error = identity)
  })
  labels <- vapply(session$blocks, function(block) as.character(block$params$label)[1], "")
  new <- knitr::knit_code$get()
  session$code <- new[labels]

  # Code that running has added or replaced stays, unless the chunk that it came from has changed.
  parsed <- structure(session$ids, names = labels)[labels %in% names(new)]
  is_unchanged <- (session$parsed[names(old)] == parsed[names(old)]) %in% TRUE
  is_from_elsewhere <- !names(old) %in% c(names(new), names(session$parsed))
  is_orphan <- names(old) %in% names(session$owners)[!session$owners %in% session$ids]
  is_unnamed <- startsWith(as.character(names(old)), knitr::opts_knit$get("unnamed.chunk.label"))
  knitr::knit_code$set(old[(is_unchanged | is_from_elsewhere & !is_orphan) & !is_unnamed])
  session$owners <- session$owners[!names(session$owners) %in% names(new)]
  session$parsed <- parsed
}

parse_block <- function(header, lines) {
  suppressMessages(suppressWarnings(knitr:::parse_block(lines, "```{}", header, TRUE)))
}

# A chunk for code that is not in the document. The document's defaults cannot hide its errors.
loose_block <- function(language, code) {
  if (language != "r" && is.null(knitr::knit_engines$get(language))) {
    stop("knitr has no engine for the language '", language, "'.", call. = FALSE)
  }
  stored <- knitr::knit_code$get()
  on.exit(knitr::knit_code$restore(stored))
  knitr::knit_code$restore()
  block <- parse_block(language, strsplit(code, "\n", fixed = TRUE)[[1]])
  # A child's chunks would inherit this option in place of their own code.
  if (is.null(block$params$child)) {
    block$params$code <- as.character(knitr::knit_code$get(block$params$label))
  }
  block$params$label <- "rmd-editor-code"
  shown <- list(error = FALSE, warning = TRUE, message = TRUE, fig.show = "asis")
  block$params <- utils::modifyList(shown, block$params)
  block
}

# A render stops at an unreadable chunk before it runs any code.
stop_at_unreadable_chunk <- function(session, step) {
  at <- Position(function(block) inherits(block, "error"), session$blocks)
  if (!is.na(at)) {
    step$error$chunk <- at - 1
    stop(session$blocks[[at]])
  }
}

# A step that knits a child adds the child's labels to knitr's table. They are removed before that
# step runs again, or knitr would take them for duplicates.
owning_new_labels <- function(session, owner, code) {
  is_own <- session$owners == owner
  knitr::knit_code$delete(names(session$owners)[is_own])
  session$owners <- session$owners[!is_own]
  before <- names(knitr::knit_code$get())
  on.exit({
    stored <- knitr::knit_code$get()
    added <- stored[!names(stored) %in% before]
    is_chunk <- vapply(added, function(code) !is.null(attr(code, "chunk_opts")), NA)
    session$owners[names(added)[is_chunk]] <- owner
  })
  code
}

# Only a default that an edit has changed is set again, so `opts_chunk$set()` keeps its effect.
apply_defaults <- function(session, step, document) {
  basis <- document[c("header", "defaults", "has_own_format", "shared_format")]
  if (identical(basis, session$basis)) return()
  defaults <- list(
    opts_chunk = list(
      error = FALSE, fig.width = 7, fig.height = 5, dpi = 96,
      fig.path = step$figures, cache.path = step$figures
    ),
    opts_knit = list(rmarkdown.pandoc.to = "html")
  )
  if (document$has_own_format) defaults <- utils::modifyList(defaults, format_defaults(step))
  defaults <- utils::modifyList(defaults, lapply(document$defaults, lapply, setting_value))
  apply_r_options(session, defaults$options)
  defaults$options <- NULL
  for (table in union(names(defaults), names(session$defaults))) {
    settings <- getExportedValue("knitr", table)
    old <- session$defaults[[table]]
    new <- defaults[[table]]
    for (name in union(names(new), names(old))) {
      if (identical(new[[name]], old[[name]])) next
      value <- new[[name]] %||% settings$get(name, default = TRUE)
      settings$set(structure(list(value), names = name))
    }
  }
  assign("is_quarto", !is.null(defaults$opts_knit$quarto.version), knit_state())
  session$defaults <- defaults
  session$basis <- basis
}

# Quarto's `r-options`. One that an edit has removed gets back the value that it had before.
apply_r_options <- function(session, wanted) {
  old <- session$r_options
  for (name in union(names(wanted), names(old))) {
    if (identical(wanted[[name]], old[[name]])) next
    if (is.null(old[[name]])) session$options_before[name] <- list(getOption(name))
    options(structure(list(wanted[[name]] %||% session$options_before[[name]]), names = name))
  }
  session$r_options <- wanted
}

setting_value <- function(value) {
  if (!is.list(value)) return(value)
  if (identical(names(value), "!expr")) return(str2lang(value[[1]]))
  if (is.null(names(value))) unlist(value) else lapply(value, setting_value)
}

# What the document's output format tells knitr. A format that cannot be loaded stops a render, and
# so a strict run. At other times it is only a warning, so that the chunks can still be tried.
format_defaults <- function(step) {
  tryCatch(
    {
      format <- suppressMessages(rmarkdown::resolve_output_format(knitr::current_input()))
      defaults <- Filter(length, as.list(format$knitr))
      defaults$opts_knit$rmarkdown.pandoc.to <- format$pandoc$to
      defaults
    },
    error = function(error) {
      # A format may call pandoc. If an interrupt ended that, the next step must try again.
      stop_if_told(step)
      problem <- paste("the output format cannot be loaded:", conditionMessage(error))
      # Without rmarkdown and pandoc, we cannot tell whether the format itself is at fault.
      can_tell <- requireNamespace("rmarkdown", quietly = TRUE) && rmarkdown::pandoc_available()
      if (step$is_strict && can_tell) stop(problem, call. = FALSE)
      say(step, "Warning: ", problem)
      list()
    }
  )
}
