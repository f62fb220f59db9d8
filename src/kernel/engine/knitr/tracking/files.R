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
  # Readers try their argument as a path even if it is the data itself, or an address.
  paths <- sub("^file://", "", paths[!is.na(paths) & nchar(paths, "bytes") %in% 1:1000])
  paths <- paths[!grepl("\n|^[a-z]+://|^(stdin|clipboard|:memory:)$", paths, useBytes = TRUE)]
  paths <- .Internal(path.expand(enc2native(paths)))
  is_relative <- !grepl("^([/\\\\]|[A-Za-z]:)", paths, useBytes = TRUE)
  paths[is_relative] <- paste0(getwd(), "/", paths[is_relative])
  for (path in paths[!is_ignored_file(watch, paths)]) {
    file <- watch$files[[path]] %||% list(stamp = file_stamp(path))
    file$uses <- union(file$uses, use)
    watch$files[[path]] <- file
  }
}

# R's own files, the packages' and ours.
is_ignored_file <- function(watch, paths) {
  folders <- c(R.home(), .libPaths(), watch$session$folder, "/dev", "/proc", "/sys")
  is_inside <- lapply(paste0(folders, "/"), startsWith, x = paste0(paths, "/"))
  Reduce(`|`, is_inside) | paths %in% c(watch$step$output, watch$step$stop_file)
}

file_stamp <- function(path) {
  unlist(.Internal(file.info(path, FALSE))[c("size", "mtime", "ctime")], use.names = FALSE)
}

is_folder <- function(path) .Internal(dir.exists(path))

observe_files <- function(watch) {
  files <- as.list(watch$files, all.names = TRUE)
  paths <- as.character(names(files))
  has <- function(test) vapply(paths, function(path) test(files[[path]], path), NA)
  is_changed <- has(function(file, path) !identical(file$stamp, file_stamp(path)))
  is_made_first <- has(function(file, path) file$uses[[1]] == "write" || "create" %in% file$uses)
  is_listed <- has(function(file, path) "list" %in% file$uses)
  is_passing <- startsWith(paths, tempdir()) & !.Internal(file.exists(paths))
  is_folder <- is_folder(paths)
  is_sendable <- validUTF8(enc2utf8(paths))
  if (!all(is_sendable)) watch$reads_unknown_files <- TRUE
  is_appended <- has(function(file, path) identical(file$uses, "append"))
  is_wanted <- is_sendable & !is_passing & !is_appended
  is_written <- is_changed & !is_folder | has(function(file, path) "write" %in% file$uses)
  list(
    read = paths[is_wanted & !is_made_first & (is_listed | !is_folder)],
    written = paths[is_wanted & (is_written | is_changed & is_made_first)],
    appended = paths[is_sendable & is_appended]
  )
}
