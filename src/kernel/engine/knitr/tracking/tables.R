# Keeps copies of the values that data.table may change during a step. It writes into their memory,
# so only a copy can show what was there.

# With these, data.table changes even a plain data frame or vector in place.
by_reference_functions <- c(
  "set", "setattr", "setcolorder", "setDF", "setDT", "setkey", "setkeyv", "setlevels", "setnafill",
  "setnames", "setorder", "setorderv"
)

# A larger table is not copied when it is read, but only when data.table is about to change it.
largest_eager_copy <- 2^24

# Called when a step first reads a value.
copy_tables <- function(watch, held) {
  is_large <- sum(held$parts$bytes) > largest_eager_copy
  lapply(held$parts$tables, if (is_large) put_off_copy else copy_table, watch = watch)
  is_exposed <- held$kind == "value" && length(held$parts$bytes) > 0 &&
    !inherits(held$box[[1]], "data.table") && uses_any(watch$words, by_reference_functions)
  if (is_exposed) copy_table(held$box[[1]], watch)
}

copy_table <- function(table, watch) {
  key <- addresses(list(table))
  if (!is.null(watch$copies[[key]])) return()
  # What has changed in it by now cannot be taken from a copy.
  watch$reshaped <- reshaped_tables(watch, key)
  watch$uncopied[[key]] <- NULL
  copy <- data.table::copy(table)
  watch$copies[[key]] <- list(table = table, pieces = pieces_of(table), copy = copy)
}

put_off_copy <- function(table, watch) {
  key <- addresses(list(table))
  if (!is.null(watch$copies[[key]]) || !is.null(watch$uncopied[[key]])) return()
  watch$uncopied[[key]] <- list(table = table, pieces = pieces_of(table), shape = shape_of(table))
}

# The vectors that a table may share with other values.
pieces_of <- function(table) {
  c(if (is.list(table)) flatten(list(table), use.names = FALSE), list(attr(table, "names")))
}

# The addresses of the vectors in those of the values that hold a table.
memory_of_tables <- function(values) {
  if (!isNamespaceLoaded("data.table")) return(character())
  names(bytes_of(Filter(function(held) length(held$parts$tables) > 0, values)))
}

shape_of <- function(table) list(addresses(pieces_of(table)), data.table::copy(attributes(table)))

# The addresses of the uncopied tables, and of their names, that have changed all the same.
reshaped_tables <- function(watch, keys = names(watch$uncopied)) {
  uncopied <- watch$uncopied[intersect(keys, names(watch$uncopied))]
  changed <- Filter(function(it) !identical(shape_of(it$table), it$shape), uncopied)
  names_of <- function(it) it$pieces[[length(it$pieces)]]
  c(watch$reshaped, names(changed), addresses(lapply(changed, names_of)))
}

watch_table_changes <- function(namespace) {
  for (name in c("set", "setkeyv", "setorderv", "setnafill")) {
    intercept("data.table", name, before_changing_columns, "x")
  }
  for (name in c("setattr", "setnames", "setcolorder", "setDF")) {
    intercept("data.table", name, function(x) before_changing(list(x)), "x")
  }
  intercept("data.table", "[.data.table", before_subsetting, "x")
  assign("[.data.table", namespace$`[.data.table`, baseenv()$.__S3MethodsTable__.)
}

before_subsetting <- function(x) {
  if (!length(tracker$watch$uncopied)) return()
  # With `eval` or `env`, the assignment may be made up as the call runs.
  call <- sys.call(-1)
  names <- c(all.names(call), names(call), all.names(substitute(j, parent.frame())))
  if (any(c(":=", "let", "eval", "env") %in% names)) before_changing_columns(x)
}

before_changing_columns <- function(x) {
  if (length(tracker$watch$uncopied)) before_changing(c(list(x), pieces_of(x)))
}

before_changing <- function(values) {
  watch <- tracker$watch
  if (!length(watch$uncopied)) return()
  is_reached <- function(it) any(addresses(c(list(it$table), it$pieces)) %in% addresses(values))
  lapply(Filter(is_reached, watch$uncopied), function(it) copy_table(it$table, watch))
}
