# The search path as a group of settings, with its entries in the order in which they were attached.

# The environment of each package that has been on the search path, by its name there.
attached_packages <- new.env()

# IRkernel puts its own entry back by itself, wherever that may be.
search_positions <- function() rev(which(!search() %in% c(".GlobalEnv", "jupyter:irkernel")))

# A package is known by its name, and what `attach()` has added by its contents.
read_search_path <- function() {
  positions <- search_positions()
  names <- search()[positions]
  entries <- Map(names, lapply(positions, as.environment), f = function(name, envir) {
    if (!startsWith(name, "package:")) return(list(name = name, state = contents_of(envir)))
    attached_packages[[name]] <- envir
    list(name = name)
  })
  structure(entries, names = make.unique(names))
}

contents_of <- function(envir) environment_state(envir)$values

# Packages' hooks do not run: what they did is among the settings that are restored with this.
put_search_path <- function(entries) {
  present <- read_search_path()
  is_same <- vapply(seq_along(entries), function(at) identical(entries[at], present[at]), NA)
  kept <- sum(cumsum(!is_same) == 0)
  while (length(positions <- search_positions()) > kept) .Internal(detach(min(positions)))
  for (entry in entries[seq_along(entries) > kept]) {
    package <- attached_packages[[entry$name]]
    envir <- .Internal(attach(package, 2L, entry$name))
    if (is.null(package)) {
      list2env(entry$state, envir)
    } else {
      attributes(envir) <- attributes(package)
      lockEnvironment(envir, bindings = TRUE)
    }
  }
}

# Attaching again makes a new environment, which a variable that holds the old one would not follow.
is_attached_environment <- function(held) {
  length(held$parts$environments) > 0 &&
    any(addresses(lapply(search_positions(), as.environment)) %in% names(held$parts$environments))
}
