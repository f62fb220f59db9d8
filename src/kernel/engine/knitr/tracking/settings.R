# Observes and restores the state on which any code may depend without naming it.
#
# Settings come in groups. A group's `get` gives its entries as a named list, and its `put` takes
# the entries to `set`, the names to `remove`, and `all` that it should then have. A record keeps
# the entries that its step changed. A group that `is_quiet` is restored, but makes no step stale.

# `groups` has those of `packages.R` as well. `baseline` has each as it was before any step.
settings <- new_object(groups = list(), baseline = list())

add_group <- function(name, get, put, is_quiet = FALSE) {
  settings$groups[[name]] <- list(get = get, put = put, is_quiet = is_quiet)
}

# A group with a single entry.
add_setting <- function(name, get, set) {
  add_group(name, function() list(value = get()), function(change) set(change$set$value))
}

# A group that is some or all of an environment's bindings.
add_environment <- function(name, envir, choose = identity, is_quiet = FALSE) {
  # Another version of a package may keep its settings elsewhere.
  if (!is.environment(envir)) return()
  force(choose)
  put <- function(change) {
    rm(list = change$remove, envir = envir)
    list2env(change$set, envir)
  }
  get <- function() peek(choose(.Internal(ls(envir, TRUE, FALSE))), envir)
  add_group(name, get, put, is_quiet)
  settings$baseline[[name]] <- get()
}

# knitr's first chunk sets one option, whichever chunk that is.
read_options <- function() as.list(.Options)[names(.Options) != "rlang_trace_top_env"]

add_group("options", read_options, function(change) {
  options(c(change$set, sapply(change$remove, function(name) NULL, simplify = FALSE)))
})

add_group("variables", function() {
  # `Sys.getenv()` fails on a value that is not valid in the locale.
  entries <- .Internal(Sys.getenv(character(), ""))
  values <- sub("^.[^=]*=", "", entries, useBytes = TRUE)
  structure(as.list(values), names = sub("^(.[^=]*)=.*", "\\1", entries, useBytes = TRUE))
}, function(change) {
  Sys.unsetenv(change$remove)
  if (length(change$set)) do.call(Sys.setenv, change$set)
})

add_group("locale", function() {
  categories <- c("COLLATE", "CTYPE", "MONETARY", "NUMERIC", "TIME", "MESSAGES", "PAPER")
  sapply(paste0("LC_", categories), Sys.getlocale, simplify = FALSE)
}, function(change) Map(Sys.setlocale, names(change$set), change$set))

add_setting("generator", function() RNGkind(), function(kinds) do.call(RNGkind, as.list(kinds)))
add_setting("libraries", function() .libPaths(), function(paths) .libPaths(paths, FALSE))
add_setting("palette", function() grDevices::palette(), function(it) grDevices::palette(it))
add_setting("file mask", function() Sys.umask(), function(mask) Sys.umask(mask))
add_setting("pdf", function() grDevices::pdf.options(), function(values) {
  do.call(grDevices::pdf.options, values)
})
add_setting("message sink", function() sink.number("message"), function(number) {
  sink(if (number != 2) getConnection(number), type = "message")
})

# Hooks on the loading of packages stay, since a hidden package is not loaded a second time.
add_environment("hooks", .userHooksEnv, function(names) {
  names[!startsWith(names, "UserHook::") & !startsWith(names, "reticulate::")]
})

knitr_groups <- c(
  "opts_chunk", "opts_knit", "opts_hooks", "opts_template", "knit_hooks", "knit_engines"
)
lapply(knitr_groups, function(name) {
  table <- function() getExportedValue("knitr", name)
  add_group(name, function() table()$get(), function(change) table()$restore(change$all))
})

read_settings <- function(names) {
  lapply(settings$groups[names], function(group) group$get())
}

compare_entries <- function(before, after) {
  is_changed <- !names(after) %in% names(before)
  common <- names(after)[!is_changed]
  if (!identical(after[common], before[common])) {
    is_same <- function(name) identical(after[name], before[name])
    is_changed[!is_changed] <- !vapply(common, is_same, NA)
  }
  list(set = after[is_changed], remove = setdiff(as.character(names(before)), names(after)))
}

is_change <- function(change) length(change$set) + length(change$remove) > 0

# The changes by group. A group that came with a package starts from its baseline.
compare_settings <- function(before, after) {
  Filter(is_change, sapply(names(after), simplify = FALSE, function(name) {
    old <- before[[name]] %||% settings$baseline[[name]]
    if (!identical(old, after[[name]])) compare_entries(old, after[[name]])
  }))
}

with_change <- function(entries, change) {
  entries[names(change$set)] <- change$set
  entries[!names(entries) %in% change$remove]
}

changes_of <- function(ids, name) {
  Filter(length, lapply(unname(mget(ids, records)), function(record) record$settings[[name]]))
}

settings_after <- function(ids, name) {
  Reduce(with_change, changes_of(ids, name), settings$baseline[[name]])
}

# Goes from the settings of some records to those of others. Entries that none of them has changed
# are left alone.
restore_settings <- function(from, to, groups = names(settings$groups)) {
  is_shared <- cumsum(from[seq_along(to)] != to | is.na(from[seq_along(to)])) == 0
  differing <- setdiff(c(from, to), to[is_shared])
  touched <- unlist(lapply(mget(differing, records), function(record) names(record$settings)))
  for (name in intersect(groups, touched)) {
    keys <- unlist(lapply(changes_of(differing, name), function(it) c(names(it$set), it$remove)))
    present <- settings$groups[[name]]$get()
    target <- settings_after(to, name)
    change <- compare_entries(present[names(present) %in% keys], target[names(target) %in% keys])
    change$all <- if (name == "search") target else with_change(present, change)
    if (is_change(change) || name == "search") suppressWarnings(settings$groups[[name]]$put(change))
  }
}

# Runs code that may take new defaults from the header, which the records' changes override.
beneath_settings <- function(session, code) {
  if (is.null(session$unloaded_document) || !is.null(tracker$failure)) return(code)
  groups <- c("options", knitr_groups)
  suspendInterrupts(restore_settings(tracker$applied, character(), groups))
  on.exit(suspendInterrupts({
    settings$baseline[groups] <- read_settings(groups)
    restore_settings(character(), tracker$applied, groups)
  }))
  code
}

# A record's `signature` is what later steps may notice of its settings, in a form that is the same
# whenever the step does the same.
observe_settings <- function(watch, record) {
  after <- read_settings(setdiff(names(settings$groups), if (!watch$has_methods) method_groups()))
  record$settings <- compare_settings(watch$settings, after)
  search_path <- with_change(watch$settings$search, record$settings$search)
  if (!identical(names(search_path), names(after$search))) {
    watch$obstacle <- "the search path has been put in another order"
  }
  is_quiet <- vapply(settings$groups[names(record$settings)], function(it) it$is_quiet, NA)
  own <- Reduce(without_changes, lapply(watch$loads, `[[`, "changes"), record$settings[!is_quiet])
  watch_state_within(own)
  in_order <- function(name, change) {
    keys <- as.character(names(change$set))
    list(change$set[if (name == "search") keys else sort(keys)], sort(change$remove))
  }
  packages <- Filter(is_noticeable_package, names(record$settings$namespaces$set))
  methods <- Filter(function(held) held$kind != "code" && may_be_method(held), record$values)
  record$signature <- Filter(length, list(
    own = Map(in_order, names(own), own), packages = sort(packages), methods = sort(names(methods))
  ))
}

# A hook or an option may keep state in an environment, such as a count of the chunks so far.
watch_state_within <- function(changes) {
  if (!length(changes)) return()
  parts <- find_parts(changes[!startsWith(names(changes), "state at ")])
  lapply(names(parts$environments), function(address) {
    name <- paste("state at", address)
    envir <- parts$environments[[address]]$envir
    passive <- function(names) names[!vapply(names, bindingIsActive, NA, envir)]
    if (is.null(settings$groups[[name]])) add_environment(name, envir, passive)
  })
}

without_changes <- function(changes, others) {
  for (name in intersect(names(changes), names(others))) {
    changes[[name]]$set <- compare_entries(others[[name]]$set, changes[[name]]$set)$set
  }
  Filter(is_change, changes)
}

# Whether R may call a global function that no code names: an S3 method, or an operator.
may_be_method <- function(held) {
  name <- held$name
  if (name == ".__S3MethodsTable__.") return(TRUE)
  if (held$kind != "value" || !is.function(held$box[[1]])) return(FALSE)
  if (endsWith(name, "<-") && exists(name, parent.env(globalenv()))) return(TRUE)
  dots <- which(strsplit(name, "")[[1]] == ".")
  places <- c(globalenv(), lapply(loadedNamespaces(), asNamespace))
  is_known <- function(generic) any(vapply(places, function(it) exists(generic, it), NA))
  any(vapply(substr(rep(name, sum(dots > 1)), 1, dots[dots > 1] - 1), is_known, NA))
}
