# What a step's code shows that barriers cannot: the unbound names that it may have looked for, and
# the code of other chunks that it used.
#
# `symbols` are the names in the parsed code. `all` has every word of its text as well, since a name
# may stand in a string. A value that holds code passes its step's words on to whoever reads it.

# With these, code can ask for a name that its text does not show, or for all names.
computed_lookups <- c(
  "ls", "ls.str", "lsf.str", "objects", "apropos", "find", "exists", "get", "get0", "mget",
  "dynGet", "match.fun", "parse", "str2lang", "str2expression", "as.name", "as.symbol", "sym",
  "syms", "parse_expr", "source", "sys.source", "save.image", "globalenv", ".GlobalEnv",
  "global_env", "environment", "parent.frame", "topenv", "methods", "knit_child", "knit_expand"
)

words_of <- function(lines) {
  text <- valid_text(paste(lines, collapse = "\n"))
  code <- tryCatch(suppressWarnings(str2expression(text)), error = function(error) NULL)
  # A member such as `opts_chunk$get` is not the function of that name.
  members <- "[$@][\\p{L}.][\\p{L}\\p{N}._]*"
  text <- gsub(members, " ", text, perl = TRUE)
  found <- regmatches(text, gregexpr("[\\p{L}.][\\p{L}\\p{N}._]*", text, perl = TRUE))[[1]]
  symbols <- if (is.null(code)) unique(found) else all.names(code, unique = TRUE)
  symbols <- symbols[symbols %in% found | make.names(symbols) != symbols]
  if ("ggsave" %in% symbols && saves_last_plot(code)) symbols <- c(symbols, "last_plot")
  list(symbols = symbols, all = union(symbols, found))
}

join_words <- function(one, other) Map(union, one, other)

uses_any <- function(words, names) any(names %in% words$symbols)

words_of_request <- function(session, request) {
  if (request$kind != "chunk") return(words_of(request$code))
  block <- session$blocks[[request$number + 1]]
  options <- Filter(is.language, c(as.list(block$params), knitr::opts_chunk$get()))
  words <- words_of(session$code[[request$number + 1]])
  if (length(options)) join_words(words, words_of(unlist(lapply(options, deparse)))) else words
}

# Called with the options of the step's chunk, and of each chunk of its children.
note_chunk <- function(options) {
  watch <- tracker$watch
  is_own_code <- identical(as.character(options$code), as.character(watch$step$own_code))
  if (!is_own_code) watch$words <- join_words(watch$words, words_of(options$code))
  # A child's inline code does not come by here.
  if (!is.null(options$child)) watch$lists_names <- TRUE
  if (tolower(options$engine) == "python") watch$uses_python <- TRUE
  if (options$engine %in% c("Rcpp", "cpp11", "c", "cc", "fortran", "fortran95", "julia")) {
    watch$obstacle <- paste("a chunk of", options$engine, "code cannot be undone")
  }
  others <- Filter(is.character, options[c("ref.label", "opts.label")])
  others <- trimws(unlist(strsplit(as.character(unlist(others)), "[,;]")))
  watch$own_label <- watch$own_label %||% options$label
  watch$labels <- c(watch$labels, others)
}

label_names <- function(labels) sprintf("<<%s>>", labels)

is_unnamed_label <- function(labels) {
  startsWith(as.character(labels), knitr::opts_knit$get("unnamed.chunk.label"))
}

labels_read <- function(watch) {
  if (uses_any(watch$words, c("knit_code", "all_labels", "run_chunk"))) {
    return(label_names(names(watch$code)))
  }
  labels <- c(watch$own_label, watch$labels)
  pattern <- knitr::all_patterns$md$ref.chunk
  repeat {
    lines <- c(watch$step$own_code, unlist(watch$code[labels]))
    embedded <- setdiff(sub(pattern, "\\1", grep(pattern, lines, value = TRUE)), labels)
    if (!length(embedded)) break
    labels <- c(labels, embedded)
  }
  # An unnamed chunk's label depends on its place, which matters only to code that asks for it.
  is_idle <- labels %in% watch$own_label & is_unnamed_label(labels) &
    !uses_any(watch$words, c("opts_current", "fig_path"))
  label_names(labels[!is_idle])
}

restore_chunk_code <- function(values) {
  for (held in values) knitr::knit_code$set(held$box)
}

# Returns the code that the step has given to labels, and leaves knitr with the document's alone.
take_chunk_code <- function(watch) {
  code <- knitr::knit_code$get()
  knitr::knit_code$restore(watch$document_code)
  assign("n", watch$chunk_count, environment(knitr:::chunk_counter))
  labels <- names(compare_entries(watch$code, code)$set)
  labels <- labels[!is_unnamed_label(labels) & labels != "rmd-editor-code"]
  hold <- function(label) new_held(label_names(label), code[label], "code")
  structure(lapply(labels, hold), names = label_names(labels))
}
