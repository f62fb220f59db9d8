# Renders the document of a JSON request, and writes the paths of its outputs as JSON.

if (!requireNamespace("rmarkdown", quietly = TRUE)) {
  stop("there is no package called 'rmarkdown'", call. = FALSE)
}
folder <- Sys.getenv("RMD_EDITOR_RENDER")
log_file <- Sys.getenv("RMD_EDITOR_RENDER_LOG")
claims_folder <- Sys.getenv("RMD_EDITOR_RENDER_CLAIMS")
Sys.unsetenv(c("RMD_EDITOR_RENDER", "RMD_EDITOR_RENDER_LOG", "RMD_EDITOR_RENDER_CLAIMS"))
request <- jsonlite::read_json(file.path(folder, "request.json"))
params <- if (length(request$params)) as_params(request$params)

# rmarkdown calls whatever function a format names, such as `quit` or the `pdf` device.
format <- request$format
if (!is.null(format) && format != "all" && !grepl("::", format, fixed = TRUE)) {
  home <- environment(get0(format, asNamespace("rmarkdown"), mode = "function", ifnotfound = sum))
  if (!environmentName(home) %in% c("rmarkdown", "R_GlobalEnv")) {
    stop(
      "rmarkdown has no format `", format, "`; for another package's, write package::", format,
      call. = FALSE
    )
  }
}

# As in RStudio, github_document's preview goes elsewhere and does not replace NAME.html.
if (!identical(format, "all")) Sys.setenv(RMARKDOWN_PREVIEW_DIR = folder)

# R would hold warnings back until the end, and show none of them if there are over ten.
show_warning <- function(condition) {
  if (getOption("warn") %in% 0:1) {
    text <- gsub("\\s*\n\\s*", " ", conditionMessage(condition))
    cat("WARN: ", text, "\n", sep = "", file = stderr())
    tryInvokeRestart("muffleWarning")
  }
}

# Logs the kinds of file that pandoc is about to write, in the form of Quarto's log. That tells the
# renderer's NAME.tex from one that the user or the document's code wrote.
log_extensions <- function(extensions) {
  cat(sprintf("  output-file: NAME.%s\n", extensions), sep = "", file = log_file, append = TRUE)
}

# Returns once the files that are named after these paths have backups; see guard/claims.rs.
claim <- function(paths) {
  dir.create(claims_folder, showWarnings = FALSE)
  file <- function(extension) file.path(claims_folder, paste0(Sys.getpid(), ".", extension))
  jsonlite::write_json(paths, file("part"))
  stopifnot(file.rename(file("part"), file("json")))
  while (file.exists(file("json"))) Sys.sleep(0.01)
  if (file.exists(file("error"))) refuse(readLines(file("error"), encoding = "UTF-8"))
}

# knitr gives this message once the code has run.
log_pandoc_outputs <- function(condition) {
  if (!startsWith(conditionMessage(condition), "output file: ")) {
    return()
  }
  to <- sub("[-+].*", "", knitr::opts_knit$get("rmarkdown.pandoc.to"))
  log_extensions(c(
    if (any(to %in% c("latex", "beamer", "context"))) "tex",
    if (any(grepl("^(gfm|markdown|commonmark)", to))) "md",
    if (any(grepl("^(gfm|html)", to))) "html",
    to
  ))
}

render <- function(format) {
  rmarkdown::render(request$input, output_format = format, params = params, envir = globalenv())
}

# After a self-contained output, rmarkdown deletes all of NAME_files. This has it delete nothing,
# and then removes only the figures that were just drawn.
render_sparing <- function(name, supporting) {
  format <- xfun::in_dir(
    dirname(request$input),
    rmarkdown::resolve_output_format(request$input, name)
  )
  cleans <- isTRUE(format$clean_supporting)
  format$clean_supporting <- FALSE
  figure_folders <- function() list.files(supporting, "^figure-", full.names = TRUE)
  figures <- function() list.files(figure_folders(), "-[0-9]+[.][a-z]+$", full.names = TRUE)
  stamps <- function(paths) paste(paths, as.numeric(file.mtime(paths)))
  folders_before <- figure_folders()
  figures_before <- stamps(figures())

  output <- render(format)
  # Cached chunks do not draw again, so their figures must stay.
  if (cleans && !dir.exists(sub("_files$", "_cache", supporting))) {
    file.remove(figures()[!stamps(figures()) %in% figures_before])
    for (new in setdiff(figure_folders(), folders_before)) {
      is_empty <- !length(list.files(new, all.files = TRUE, no.. = TRUE))
      if (is_empty) unlink(new, recursive = TRUE, expand = FALSE)
    }
  }
  output
}

render_formats <- function() {
  supporting <- request$supporting_folder
  # A Shiny document's format depends on options that only render() sets.
  is_static <- function() {
    header <- rmarkdown::yaml_front_matter(request$input)
    is.null(header$server) && (is.null(header$runtime) || identical(header$runtime, "static"))
  }
  if (!dir.exists(supporting) || !is_static()) {
    return(render(format))
  }
  if (!identical(format, "all")) {
    return(render_sparing(format, supporting))
  }
  names <- rmarkdown::all_output_formats(request$input)
  if (!length(names)) names <- "html_document"
  vapply(names, render_sparing, "", supporting = supporting)
}

render_as_knit_button <- function() {
  generator <- if (is.null(request$knit)) site_generator_for(request)
  if (is.null(request$knit) && is.null(generator)) {
    return(render_formats())
  }
  # A render in another process gives no sign of when pandoc begins, so the usual kinds of file
  # count as written from the start. A book's other processes only knit.
  is_in_new_session <- isTRUE(request$site$uses_new_sessions) && !is.null(generator) &&
    !is_bookdown(generator)
  if (!is.null(request$knit) || is_in_new_session) {
    writeLines("guess", log_file)
    log_extensions(c("tex", "html"))
  }
  request$guard <- list(log_file = log_file, log_extensions = log_extensions, claim = claim)
  setwd(dirname(request$input))
  if (is.null(generator)) {
    render_with_knit_function(request, params)
  } else {
    render_site_page(request, params, generator)
  }
}

options(knitr.progress.output = stderr())
outputs <- withCallingHandlers(
  render_as_knit_button(),
  warning = show_warning,
  message = log_pandoc_outputs
)
jsonlite::write_json(as.character(outputs), file.path(folder, "outputs.json"))
