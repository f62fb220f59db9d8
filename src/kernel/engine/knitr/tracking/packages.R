# Takes back the loading and attaching of packages, and does it again.
#
# R cannot unload a package reliably, and loading is slow. So a package that only a later or deleted
# step has loaded is *hidden*: it leaves R's registry of namespaces, and the methods and options
# that came with it are taken back like any other settings. `loadNamespace()` brings it back.

# By name: the `namespace` of each package that has been loaded, and the `changes` that this made.
packages <- new.env()

s4_obstacle <- "S4 classes and methods cannot be undone"

# Functions whose effect only a restart undoes.
lasting_functions <- list(
  base = c("unloadNamespace", "trace", "untrace", "addTaskCallback", "icuSetCollate"),
  utils = "assignInNamespace",
  methods = c("setClass", "setGeneric", "setMethod", "setValidity", "removeMethod", "removeClass"),
  data.table = c("setDTthreads", "setNumericRounding"),
  ggplot2 = c(
    "update_geom_defaults", "update_stat_defaults", "reset_geom_defaults", "reset_stat_defaults"
  )
)

# Where packages keep settings of their own.
package_settings <- list(
  ggplot2 = function(namespace) {
    add_environment("theme", namespace$ggplot_global, only("theme_current", "element_tree"))
    store <- environment(namespace$.store$get)
    add_environment("last_plot", store, only(".last_plot"), is_quiet = TRUE)
  },
  lattice = function(namespace) {
    add_environment("lattice", namespace$.LatticeEnv, only("lattice.options", "lattice.theme"))
  },
  # These remember what has been said once, and is not to be said again.
  lifecycle = function(namespace) {
    add_environment("deprecations", namespace$deprecation_env, is_quiet = TRUE)
  },
  rlang = function(namespace) {
    add_environment("warned", namespace$warning_freq_env, is_quiet = TRUE)
    add_environment("informed", namespace$message_freq_env, is_quiet = TRUE)
  }
)

only <- function(...) function(names) names[names %in% c(...)]

watch_packages <- function() {
  registry <- .Internal(getNamespaceRegistry())
  add_environment("namespaces", registry, is_quiet = TRUE)
  add_group("search", read_search_path, function(change) put_search_path(change$all))
  lapply(loadedNamespaces(), watch_package)
  intercept_around("loadNamespace", before_loading, after_loading, "package")
  intercept("base", "registerS3method", expect_new_methods)
  intercept("base", "registerS3methods", expect_new_methods)
  intercept("base", "packageStartupMessage", note_startup_message, c("appendLF", "..."))
}

method_groups <- function() grep("^methods of ", names(settings$groups), value = TRUE)

# There are thousands of registered methods, so only a step that may add some has them compared.
expect_new_methods <- function() {
  watch <- tracker$watch
  if (is.null(watch) || watch$has_methods) return()
  watch$has_methods <- TRUE
  watch$settings <- c(watch$settings, without_compiler(read_settings(method_groups())))
}

# What a package says as it loads, it says again when it is brought back.
note_startup_message <- function(ends_line, ...) {
  if (!is_called_from("loadNamespace")) return()
  tracker$messages <- c(tracker$messages, .makeMessage(..., appendLF = ends_line))
}

watch_package <- function(name) {
  namespace <- asNamespace(name)
  packages[[name]] <- list(namespace = namespace)
  add_environment(paste("methods of", name), namespace$.__S3MethodsTable__.)
  if (!is.null(package_settings[[name]])) package_settings[[name]](namespace)
  lapply(lasting_functions[[name]], function(fun) {
    reason <- if (name == "methods") s4_obstacle else paste0(fun, "() cannot be undone")
    intercept(name, fun, function() if (!is_loading()) note("obstacle", reason))
  })
  watch_package_files(name)
  if (name == "data.table") watch_table_changes(namespace)
}

is_loading <- function() is_called_from(c("loadNamespace", "attachNamespace"))

# The groups that loading a package may change.
read_load_settings <- function() {
  read_settings(c("options", "variables", "hooks", "namespaces", method_groups()))
}

# Returns what `after_loading` needs, or NULL if the package is loaded already.
before_loading <- function(package) {
  name <- as.character(package)[1]
  if (is.na(name) || !nzchar(name) || isNamespaceLoaded(name)) return(NULL)
  without_compiler(start_load(name))
}

start_load <- function(name) {
  expect_new_methods()
  load <- list(name = name, before = read_load_settings(), seed = present_seed())
  load$earlier_messages <- length(tracker$messages)
  load$earlier_files <- names(tracker$watch$files)
  load$is_new <- is.null(packages[[name]])
  if (!load$is_new) suspendInterrupts(reveal_package(name))
  load
}

after_loading <- function(load) if (!is.null(load)) without_compiler(finish_load(load))

finish_load <- function(load) {
  if (load$is_new) watch_package(load$name)
  load$changes <- compare_settings(load$before, read_load_settings())
  is_own <- seq_along(tracker$messages) > load$earlier_messages
  if (load$is_new) {
    packages[[load$name]]$changes <- load$changes
    packages[[load$name]]$options <- names(load$before$options)
    packages[[load$name]]$messages <- tracker$messages[is_own]
  }
  tracker$messages <- tracker$messages[!is_own]
  # To run the step again would not make the package look at these files again.
  files <- tracker$watch$files
  if (!is.null(files)) rm(list = setdiff(names(files), load$earlier_files), envir = files)
  if (!is.null(load$seed) && !identical(load$seed, present_seed())) {
    note("obstacle", paste("the package", load$name, "draws random numbers as it loads"))
  }
  note("loads", c(tracker$watch$loads, list(load["changes"])))
}

reveal_package <- function(name) {
  if (isNamespaceLoaded(name)) return()
  package <- packages[[name]]
  .Internal(registerNamespace(name, package$namespace))
  needed <- c(names(getNamespaceImports(package$namespace)), names(package$changes$namespaces$set))
  lapply(intersect(needed, names(packages)), reveal_package)
  for (group in setdiff(names(package$changes), "namespaces")) {
    present <- settings$groups[[group]]$get()
    set <- package$changes[[group]]$set
    # As it loads, a package leaves alone the options that have been chosen already.
    if (group %in% c("options", "variables")) set <- set[!names(set) %in% names(present)]
    settings$groups[[group]]$put(list(set = set, remove = character()))
  }
  lapply(package$messages, packageStartupMessage, appendLF = FALSE)
  # Packages that were loaded meanwhile wait for this one, to register methods for its generics.
  path <- getNamespaceInfo(package$namespace, "path")
  for (hook in getHook(packageEvent(name, "onLoad"))) try(hook(name, path), silent = TRUE)
}

# Whether a package can change what code does that does not call it.
is_noticeable_package <- function(name) {
  length(setdiff(names(packages[[name]]$changes), "namespaces")) > 0
}

# Why hiding packages would not be enough for a step with these words.
package_obstacle <- function(restore, words) {
  if (identical(restore, tracker$applied) && !uses_any(words, s4_users)) return(NULL)
  options_of <- function(ids) names(settings_after(ids, "options"))
  dropped <- setdiff(options_of(tracker$applied), options_of(restore))
  from_packages <- unlist(eapply(packages, function(package) names(package$changes$options$set)))
  dropped <- setdiff(dropped, from_packages)
  loaded <- names(settings_after(restore, "namespaces"))
  for (name in names(Filter(function(package) length(package$changes) > 0, as.list(packages)))) {
    package <- packages[[name]]
    if (lacks_default_for(package, name, intersect(dropped, package$options))) {
      return(paste("the package", name, "was loaded under options that no longer hold"))
    }
    is_hidden <- !name %in% c(loaded, words$all) && name %in% tracked_loads()
    if (is_hidden && uses_any(words, s4_users) && has_s4_classes(package$namespace)) {
      return(paste("the S4 classes of the package", name, "cannot be unloaded"))
    }
  }
}

tracked_loads <- function() setdiff(names(packages), names(settings$baseline$namespaces))

# With these, code can reach an S4 class without loading its package.
s4_users <- c("new", "as", "getClass", "isClass", "isVirtualClass", "existsMethod", "showMethods")

has_s4_classes <- function(namespace) {
  any(startsWith(getNamespaceExports(namespace), ".__C__"))
}

# A package that found one of its options set has not given it a default.
lacks_default_for <- function(package, name, options) {
  if (!length(options)) return(FALSE)
  code <- paste(deparse(package$namespace$.onLoad), collapse = "")
  any(startsWith(options, paste0(name, "."))) || any(vapply(options, grepl, NA, code, fixed = TRUE))
}
