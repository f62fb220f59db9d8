# ggplot2's last plot, which `ggsave()` saves unless it is given another.
#
# It is restored like a setting. It is reported as a name only if some code asks for it,
# since otherwise every plot would count as leaving something behind.

last_plot_readers <- c("last_plot", "get_last_plot")

saves_last_plot <- function(code) {
  if (!is.call(code) && !is.expression(code)) return(FALSE)
  if (is.call(code) && "ggsave" %in% all.names(code[[1]])) {
    matched <- try(match.call(function(filename, plot, ...) NULL, code), silent = TRUE)
    return(!"plot" %in% names(matched))
  }
  any(vapply(as.list(code), saves_last_plot, NA))
}

last_plot_use <- function(watch, record) {
  is_read <- uses_any(watch$words, last_plot_readers)
  if (is_read) tracker$is_last_plot_wanted <- TRUE
  record$reports_last_plot <- !is.null(record$settings$last_plot) &&
    (isTRUE(tracker$is_last_plot_wanted) || has_asking_chunk(watch$session))
  list(reads = if (is_read) "<last plot>", writes = if (record$reports_last_plot) "<last plot>")
}

has_asking_chunk <- function(session) {
  candidates <- session$code[grepl("ggsave|last_plot", session$ids, useBytes = TRUE)]
  any(vapply(candidates, function(code) uses_any(words_of(code), last_plot_readers), NA))
}

last_plotter <- function(ids) {
  Find(function(record) !is.null(record$settings$last_plot), mget(ids, records), right = TRUE)
}

# A step that draws a plot of its own is taken to ask for that one.
last_plot_obstacle <- function(restore, words) {
  if (!uses_any(words, last_plot_readers) || uses_any(words, "ggplot")) return(NULL)
  if (isFALSE(last_plotter(restore)$reports_last_plot)) "ggplot2's last plot has not been kept"
}

# A plot holds its data, which would stay in memory after the budget has let go of it.
drop_unreported_plots <- function() {
  for (record in as.list(records)) {
    if (isFALSE(record$reports_last_plot) && !is.null(record$settings$last_plot)) {
      record$settings$last_plot$set <- list(.last_plot = NULL)
    }
  }
}
