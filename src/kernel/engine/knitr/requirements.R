# Checks, before anything runs, that this R has all that the other files use.

oldest_knitr <- "1.42"

# The objects that we use and knitr does not export. Each function comes with the arguments that it
# must start with.
knitr_functions <- list(
  chunk_counter = "reset", dev2ext = "options", merge_low_plot = "x",
  parse_block = c("code", "header", "params.src", "markdown_mode"),
  parse_inline = c("input", "patterns"), pdf_null = "width", process_group = "x",
  save_plot = c("plot", "name", "dev", "width", "height", "ext", "dpi", "options")
)
knitr_tables <- c("dep_list", "knit_concord", "knit_log")

require_packages <- function(names) {
  absent <- names[!vapply(names, requireNamespace, NA, quietly = TRUE)]
  if (length(absent)) {
    stop(
      "The R in ", R.home(), " lacks ", toString(absent), ". In that R, run install.packages(",
      deparse(unname(absent)), ").",
      call. = FALSE
    )
  }
}

require_knitr <- function() {
  require_packages("knitr")
  version <- package_version(getNamespaceVersion("knitr"))
  found <- paste0("The R in ", R.home(), " has knitr ", version)
  if (version < oldest_knitr) {
    stop(
      found, ", and running code needs ", oldest_knitr,
      " or later. In that R, run install.packages(\"knitr\").",
      call. = FALSE
    )
  }
  absent <- absent_internals(asNamespace("knitr"))
  if (length(absent)) {
    stop(
      found, ", which has dropped or changed what rmd-editor needs to run code: ",
      toString(absent), ". Update rmd-editor, or install an earlier knitr.",
      call. = FALSE
    )
  }
}

absent_internals <- function(knitr) {
  has_function <- function(name) {
    wanted <- knitr_functions[[name]]
    is.function(knitr[[name]]) &&
      identical(names(formals(knitr[[name]]))[seq_along(wanted)], wanted)
  }
  has_table <- function(name) all(c("get", "set", "delete", "restore") %in% names(knitr[[name]]))
  counter <- knitr$chunk_counter
  c(
    Filter(Negate(has_function), names(knitr_functions)),
    Filter(Negate(has_table), knitr_tables),
    if (!is.environment(knitr$.knitEnv)) ".knitEnv",
    if (is.function(counter) && !is.numeric(environment(counter)$n)) "chunk_counter"
  )
}
