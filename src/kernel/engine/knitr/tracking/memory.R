# Keeps the values that are held only for restoring within a budget.
#
# A vector is counted once by its address, so a column that ten data frames share costs one column.

keep_within_budget <- function(budget_bytes, visible_before) {
  values <- all_values()
  if (sum(bytes_of(values)) <= budget_bytes) return()
  record_of <- function(held) records[[held$record %||% "start"]]
  # A name's newest value is the one that is furthest down the document.
  values <- values[order(vapply(values, function(held) record_of(held)$depth, 0))]
  needed <- c(
    values[!duplicated(names(values), fromLast = TRUE)], records$start$values,
    without_lost(visible_before), visible_values(tracker$applied)
  )
  in_use <- names(bytes_of(needed))
  spare_bytes <- function(values) {
    bytes <- bytes_of(values)
    sum(bytes[!names(bytes) %in% in_use])
  }
  spare <- values[!addresses(values) %in% addresses(needed)]
  # What is quickest to make again, for its size, goes first.
  cost <- function(held) (record_of(held)$seconds + 0.001) / spare_bytes(list(held))
  spare <- spare[order(vapply(spare, cost, 0))]
  if (spare_bytes(spare) <= budget_bytes) return()
  while (spare_bytes(spare) > budget_bytes) {
    lose_value(spare[[1]])
    spare <- spare[-1]
  }
  drop_unreported_plots()
  # R would put off collecting values that have been there for long.
  if (budget_bytes > 2^26) gc()
}

bytes_of <- function(values) {
  bytes <- unlist(lapply(unname(values), function(held) held$parts$bytes))
  bytes[!duplicated(names(bytes))]
}
