# Finds the values that a step has changed in place, which spoils them for the records that hold
# them. Only what the step has read can have changed, but any held value may share a part with that.

# Gives up or repairs the spoiled values, and returns the names of those that the step could see.
spoil_changed_values <- function(watch, reads) {
  read <- watch$visible[intersect(reads, names(watch$visible))]
  # A promise that has been forced cannot be made to wait again.
  forced <- Filter(function(held) held$kind == "promise" && !is_lazy(held$box), read)
  changed <- unlist(lapply(read, changed_references, watch = watch), use.names = FALSE)
  changed <- c(changed, reshaped_tables(watch))
  tables <- Filter(function(it) !is_exactly(it$table, it$copy), watch$copies)
  if (!length(c(forced, changed, tables))) return(character())

  values <- all_values()
  repaired <- list()
  for (key in names(tables)) {
    table <- tables[[key]]
    sharers <- holders_of(values, c(key, addresses(Filter(length, table$pieces))))
    if (all(vapply(sharers, function(held) addresses(held$box) == key, NA))) {
      repaired <- c(repaired, lapply(sharers, replace_by_copy, copy = table$copy))
      # Any variable above may come to be another name for the table, which this step would change.
      watch$reads_everything <- TRUE
    } else {
      is_same <- mapply(is_exactly, table$pieces, pieces_of(table$copy))
      changed <- c(changed, key, addresses(table$pieces[!is_same]))
    }
  }
  spoiled <- unique(c(forced, holders_of(values, changed)))
  seen <- names(watch$visible)[addresses(watch$visible) %in% addresses(c(spoiled, repaired))]
  lapply(Filter(has_barrier, seen), lift_barrier)
  lapply(spoiled, lose_value)
  seen
}

replace_by_copy <- function(held, copy) {
  if (has_barrier(held$name) && identical(barriers[[held$name]]$held, held)) lift_barrier(held$name)
  held$box <- list(copy)
  held$parts <- find_parts(copy)
  held
}

holders_of <- function(values, keys) {
  Filter(function(held) {
    parts <- held$parts
    any(c(names(parts$bytes), names(parts$environments), parts$pointers) %in% keys)
  }, values)
}

# What is behind a pointer cannot be seen, so to read one counts as changing it.
changed_references <- function(held, watch) {
  lapply(held$parts$handles, note_handle_file, watch = watch)
  environments <- as.list(held$parts$environments)
  is_python <- vapply(environments, function(it) inherits(it$envir, "python.builtin.object"), NA)
  if (any(is_python)) watch$uses_python <- TRUE
  c(held$parts$pointers, names(Filter(has_environment_changed, environments)))
}

has_environment_changed <- function(kept) {
  !is_exactly(environment_state(kept$envir), kept$state) ||
    !all(vapply(kept$lazy, function(name) is_lazy(kept$state$values[name]), NA))
}

# The connections that a step has opened and left in its values.
opened_connections <- function(values, watch) {
  handles <- flatten(lapply(unname(values), function(held) held$parts$handles))
  is_old <- function(handle) format(attr(handle, "conn_id")) %in% watch$connections
  Filter(function(handle) inherits(handle, "connection") && !is_old(handle), handles)
}

# As text, since a reference would keep R from closing a connection that nobody uses.
connection_ids <- function() {
  id_of <- function(number) format(attr(getConnection(number), "conn_id"))
  unlist(lapply(getAllConnections(), id_of))
}

is_open_still <- function(connection) {
  number <- as.integer(connection)
  number > 2 && number %in% getAllConnections() &&
    identical(attr(getConnection(number), "conn_id"), attr(connection, "conn_id"))
}

# Left to the garbage collector, a discarded record's connection would warn in some later chunk, and
# write its buffer over a file that has been made anew.
close_connections <- function(discarded, restore) {
  for (record in mget(intersect(discarded, names(records)), records)) {
    for (connection in Filter(is_open_still, record$connections)) {
      key <- addresses(list(attr(connection, "conn_id")))
      if (length(holders_of(visible_values(restore), key))) next
      close(connection)
      holders <- holders_of(all_values(), key)
      lapply(Filter(function(held) !held$record %in% discarded, holders), lose_value)
    }
  }
}
