# Sees which files a step uses, and whether it starts a process that may use any.
#
# Packages that read in compiled code first pass the path to one of the functions below. A file
# counts as written if it was opened for that, or has changed by the end of the step.

# The argument that holds the paths, by function.
file_readers <- c(
  path.expand = "path", normalizePath = "path", file.info = "...", file.access = "names",
  readRenviron = "path", unz = "description", Sys.readlink = "paths", dyn.load = "x"
)
file_writers <- c(file.create = "...", file.remove = "...", unlink = "x")

# These start a program only to ask about the machine.
harmless_callers <- c(
  "Sys.which", "Sys.timezone", "detectCores", "sessionInfo", ".osVersion", "find_pandoc",
  "loadNamespace", "attachNamespace"
)

watch_files <- function() {
  each <- function(arguments, observer) {
    Map(intercept, "base", names(arguments), c(observer), arguments)
  }
  each(file_readers, function(...) note_files(list(...), "read"))
  each(file_writers, function(...) note_files(list(...), "write"))
  each(c(file.exists = "...", dir.exists = "paths"), function(...) {
    # Packages ask after folders all the time, and a folder changes with every file in it.
    is_users <- identical(topenv(parent.frame(2)), globalenv())
    note_files(list(...), if (is_users) "list" else "read")
  })
  for (name in c("file", "gzfile", "bzfile", "xzfile")) {
    intercept("base", name, note_opening, c("description", "open"))
  }
  for (name in c("list.files", "dir", "list.dirs")) {
    intercept("base", name, note_listing, c("path", "recursive"))
  }
  for (name in c("file.copy", "file.rename", "file.link", "file.symlink")) {
    intercept("base", name, note_transfer, c("from", "to"))
  }
  intercept("base", "file.append", function(to, from) note_transfer(from, to), c("file1", "file2"))
  intercept("base", "Sys.glob", note_pattern, "paths")
  intercept("base", "dir.create", function(path) note_files(list(path), "create"), "path")
  # Every device that writes a file has its name checked by this.
  intercept("grDevices", "checkIntFormat", function(path) note_files(list(path), "write"), "s")
  for (name in c("system", "system2", "pipe")) intercept("base", name, note_process)
}

watch_package_files <- function(package) {
  # These would otherwise seem to read the file that they replace.
  writer <- switch(package, data.table = "fwrite", vroom = "vroom_write")
  if (!is.null(writer)) {
    note_replacing <- function(file, append) if (isFALSE(append)) note_files(list(file), "write")
    intercept(package, writer, note_replacing, c("file", "append"))
  }
  if (package == "processx") intercept(package, "process_initialize", note_process)
  if (package == "parallel") {
    intercept(package, "sendCall", note_process)
    intercept(package, "mcfork", function() {
      for (fact in c("reads_everything", "lists_names", "reads_unknown_files")) note(fact)
    })
  }
}

note_process <- function() if (!is_called_from(harmless_callers)) note("reads_unknown_files")

note_opening <- function(path, mode) {
  if (!is.character(mode)) return()
  # With a plus, a file that is opened to append can be read as well.
  use <- switch(sub("[tb]$", "", mode[1]), w = , "w+" = "write", a = "append", "read")
  note_files(list(path), use)
}

note_transfer <- function(from, to) {
  note_listing(from, TRUE)
  if (!is.character(from) || !is.character(to)) return()
  is_folder <- length(to) == 1 && is_folder(to)
  note_files(list(if (is_folder) file.path(to, basename(from)) else to), "write")
}

note_listing <- function(paths, is_recursive) {
  if (is.null(tracker$watch) || !is.character(paths)) return()
  if (isTRUE(is_recursive)) paths <- c(paths, .Internal(list.dirs(paths, TRUE, TRUE)))
  note_files(list(paths), "list")
}

note_pattern <- function(patterns) {
  if (!is.character(patterns)) return()
  folders <- dirname(patterns)
  has_wildcard <- grepl("[*?[]", folders, useBytes = TRUE)
  note_files(list(c(folders[!has_wildcard], .Internal(Sys.glob(folders, FALSE)))), "list")
  if (any(has_wildcard)) note_pattern(folders[has_wildcard])
}

# A connection that an earlier step has made leads to its file.
note_handle_file <- function(handle, watch) {
  path <- attr(handle, "dbname")
  if (inherits(handle, "connection") && is_open_still(handle)) path <- summary(handle)$description
  is_file <- is.character(path) && isTRUE(.Internal(file.exists(path)))
  if (is_file) add_files(watch, c(path, if (isS4(handle)) paste0(path, "-wal")), "read")
}

note_files <- function(arguments, use) {
  watch <- tracker$watch
  paths <- unlist(arguments[vapply(arguments, is.character, NA)], use.names = FALSE)
  # A loop that asks about the same file again and again gets no further than this.
  if (is.null(watch) || identical(watch$last_files, call <- list(paths, use, getwd()))) return()
  watch$last_files <- call
  without_compiler(add_files(watch, as.character(paths), use))
}

add_files <- function(watch, paths, use) {
  paths <- paths[!is.na(paths) & nchar(paths, "bytes") < 1000 & nzchar(paths)]
  paths[startsWith(paths, "file://")] <- substring(paths[startsWith(paths, "file://")], 8)
  # Readers try their argument as a path even if it is the data itself, or an address.
  is_other <- grepl("\n", paths, fixed = TRUE, useBytes = TRUE) |
    grepl("://", paths, fixed = TRUE, useBytes = TRUE) | paths %in% c("stdin", ":memory:")
  for (path in .Internal(path.expand(enc2native(paths[!is_other])))) {
    if (!is_absolute(path)) path <- paste0(getwd(), "/", path)
    if (any(startsWith(paste0(path, "/"), watch$ignored_folders))) next
    file <- watch$files[[path]] %||% list(stamp = file_stamps(path))
    if (!use %in% file$uses) file$uses <- c(file$uses, use)
    watch$files[[path]] <- file
  }
}

is_absolute <- function(path) {
  startsWith(path, "/") || startsWith(path, "\\") || identical(charToRaw(path)[2], charToRaw(":"))
}

# R's own files, the packages' and ours.
ignored_folders <- function(session, step) {
  ours <- c(session$folder, step$output, step$stop_file)
  paste0(c(R.home(), .libPaths(), ours, "/dev/null", "/dev/urandom", "/proc", "/sys"), "/")
}

file_stamps <- function(paths) {
  facts <- .Internal(file.info(paths, FALSE))
  sprintf("%.0f %.6f %.6f", facts$size, facts$mtime, facts$ctime)
}

is_folder <- function(path) .Internal(dir.exists(path))

observe_files <- function(watch) {
  files <- as.list(watch$files, all.names = TRUE)
  paths <- as.character(names(files))
  uses <- lapply(files, `[[`, "uses")
  is_used_to <- function(use) vapply(uses, function(it) use %in% it, NA)
  is_changed <- vapply(files, `[[`, "", "stamp") != file_stamps(paths)
  is_made <- vapply(uses, `[[`, "", 1) == "write" | is_used_to("create") & is_changed
  is_appended <- is_used_to("append") & lengths(uses) == 1
  is_written <- is_made | is_used_to("write") | is_changed & !is_folder(paths)
  is_read <- !is_made & (is_used_to("list") | !is_folder(paths))
  is_sendable <- validUTF8(paths)
  if (!all(is_sendable)) watch$reads_unknown_files <- TRUE
  is_passing <- startsWith(paths, tempdir()) & !.Internal(file.exists(paths))
  is_wanted <- is_sendable & !is_passing & !is_appended
  list(
    read = paths[is_wanted & is_read], written = paths[is_wanted & is_written],
    appended = paths[is_sendable & is_appended]
  )
}
