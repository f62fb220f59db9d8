# The two other ways in which RStudio's Knit button renders: by the function that the header names
# under `knit`, and by the generator of a site or a book. Both end up calling rmarkdown::render(),
# and neither has a way to pass it parameters or to learn its outputs, so that function is traced.

refuse <- function(...) stop(..., call. = FALSE)

# A site renders inside suppressMessages(), which would hide where knitr failed and when pandoc
# begins. This makes each such call on the stack suppress nothing.
let_messages_through <- function() {
  for (number in seq_len(sys.nframe())) {
    if (identical(sys.function(number), suppressMessages)) {
      assign("classes", character(), envir = sys.frame(number))
    }
  }
}

# The paths after which a call of rmarkdown::render() names the files that it writes and deletes.
named_files <- function(call) {
  absolute <- function(paths, base) {
    paths <- path.expand(as.character(paths))
    as.character(ifelse(xfun::is_abs_path(paths), paths, file.path(base, paths)))
  }
  input <- absolute(call$input, getwd())
  outputs <- absolute(c(call$output_file, basename(input)), dirname(input))
  for (folder in absolute(c(call$output_dir, call$intermediates_dir), getwd())) {
    outputs <- c(outputs, file.path(folder, basename(outputs)))
  }
  # A name without its format's extension may hold a dot of its own.
  unique(c(outputs, paste0(outputs, ".html")))
}

# Calls `action`. Each rmarkdown::render() that it calls directly gets `format` and `params`.
# Returns the action's `value`, and the `outputs` of those renders. `caller` is for messages.
with_render_arguments <- function(action, format, params, caller, guard) {
  state <- new.env()
  state$depth <- 0
  process <- Sys.getpid()
  cannot_apply <- function(argument, reason) {
    refuse("`", argument, "` cannot be applied, since ", caller, " ", reason, ". Leave it out.")
  }
  on_entry <- function(call) {
    # The document's own code may render other documents.
    state$depth <- state$depth + 1
    if (state$depth > 1) {
      return()
    }
    let_messages_through()
    # This render will log what pandoc writes, so the guess that was logged before it can go.
    # That does not hold for a copy of the traced function that was sent to another process.
    if (is.null(state$has_format) && Sys.getpid() == process) file.create(guard$log_file)
    guard$claim(named_files(call))
    if (!is.null(format) && !identical(call$output_format, format)) {
      has_extension <- any(nzchar(xfun::file_ext(as.character(call$output_file))))
      if (!is.null(call$output_format) || has_extension) {
        cannot_apply("format", "chooses the format or the file's extension itself")
      }
      call$output_format <- format
    }
    state$has_format <- TRUE
    # A Markdown file has been knitted already, by another process.
    if (length(params) && xfun::file_ext(call$input) != "md") {
      for (name in names(params)) {
        if (name %in% names(call$params) && !identical(call$params[[name]], params[[name]])) {
          cannot_apply("params", paste0("sets `", name, "` itself"))
        }
      }
      call$params <- c(params, call$params[setdiff(names(call$params), names(params))])
      state$has_params <- TRUE
    }
  }
  on_exit <- function(outputs) {
    state$depth <- state$depth - 1
    if (state$depth == 0 && is.character(outputs)) state$outputs <- c(state$outputs, outputs)
  }
  suppressMessages(trace(
    "render",
    where = asNamespace("rmarkdown"),
    tracer = bquote(.(on_entry)(environment())),
    exit = bquote(.(on_exit)(returnValue())),
    print = FALSE
  ))
  # A quiet render gives no message when pandoc begins. The document's code may call pandoc too.
  on_pandoc <- function(output) {
    if (!isTRUE(getOption("knitr.in.progress"))) guard$log_extensions(xfun::file_ext(output))
  }
  suppressMessages(trace(
    "pandoc_convert",
    where = asNamespace("rmarkdown"),
    tracer = bquote(.(on_pandoc)(as.character(output))),
    print = FALSE
  ))

  value <- action()
  in_other_process <- "did not call rmarkdown::render() in this R process"
  if (!is.null(format) && is.null(state$has_format)) cannot_apply("format", in_other_process)
  if (length(params) && is.null(state$has_params)) cannot_apply("params", in_other_process)
  list(value = value, outputs = as.character(state$outputs))
}

existing_files <- function(paths) {
  paths <- if (is.character(paths)) paths[utils::file_test("-f", paths)]
  unique(normalizePath(as.character(paths)))
}

render_with_knit_function <- function(request, params) {
  knit <- eval(parse(text = request$knit, encoding = "UTF-8"), globalenv())
  if (!is.function(knit)) refuse("`knit` in the YAML header is not a function.")
  accepted <- names(formals(knit))
  arguments <- list(request$input)
  if (any(c("encoding", "...") %in% accepted)) arguments$encoding <- "UTF-8"
  # What the function takes by name is its own business. It may ignore what goes into its dots.
  passed <- list(output_format = request$format, params = params)
  is_taken <- names(passed) %in% accepted & lengths(passed) > 0
  left <- passed[!is_taken]
  result <- with_render_arguments(
    function() do.call(knit, c(arguments, passed[is_taken]), envir = globalenv()),
    left$output_format, left$params, "the header's `knit` function", request$guard
  )
  setwd(dirname(request$input))
  outputs <- c(result$outputs, if (is.character(result$value)) result$value)
  setdiff(existing_files(outputs), normalizePath(request$input))
}

is_bookdown <- function(generator) {
  environmentName(topenv(environment(generator$render))) == "bookdown"
}

# NULL for a document that is rendered on its own. bookdown would report success for a file that
# is no chapter, without having knitted it.
site_generator_for <- function(request) {
  generator <- if (!isFALSE(request$site$has_page)) rmarkdown::site_generator(request$input)
  if (!is.null(generator) && (!is.null(request$site) || !is_bookdown(generator))) generator
}

# A site copies the HTML files in its root to its output folder. One that is left from rendering a
# page alone would replace that page. Returns a function that undoes this.
keep_published_pages <- function(output_folder) {
  sources <- list.files(".", "[.][Rr]md$")
  pages <- xfun::with_ext(sources, "html")
  pages <- pages[file.exists(pages) & file.exists(file.path(output_folder, pages))]
  published <- file.path(output_folder, pages)
  copies <- file.path(tempdir(), pages)
  file.copy(published, copies, overwrite = TRUE, copy.date = TRUE)
  function() {
    is_replaced <- file.exists(pages) & tools::md5sum(pages) == tools::md5sum(published)
    is_replaced <- which(is_replaced & normalizePath(output_folder) != normalizePath("."))
    file.copy(copies[is_replaced], published[is_replaced], overwrite = TRUE, copy.date = TRUE)
  }
}

render_site_page <- function(request, params, generator) {
  if (!is_bookdown(generator) && isTRUE(dir.exists(as.character(generator$output_dir)))) {
    restore_pages <- keep_published_pages(generator$output_dir)
    on.exit(restore_pages())
  }
  formats <- list(request$format)
  # For one page, render_site() takes "all" to mean the first format.
  if (identical(request$format, "all")) {
    declaring <- if (is_bookdown(generator)) request$index else request$input
    formats <- as.list(rmarkdown::all_output_formats(declaring))
    if (!length(formats)) formats <- list(NULL)
  }
  render_page <- function(format) {
    if (is.null(format)) format <- "all"
    rmarkdown::render_site(request$input, format, envir = globalenv())
  }
  result <- with_render_arguments(
    function() unlist(lapply(formats, render_page)),
    NULL, params, "the site's generator", request$guard
  )
  # A site moves each page into its output folder after rendering it.
  outputs <- if (length(result$outputs)) result$outputs else result$value
  is_moved <- !file.exists(outputs)
  outputs[is_moved] <- file.path(generator$output_dir, basename(outputs[is_moved]))
  existing_files(outputs)
}
