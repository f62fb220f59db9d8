# Sees which global variables a step uses, and binds the ones that it should see.
#
# Before a step each variable is a *barrier*: an active binding that puts the real one in its place
# when it is first touched, so that only the first use costs anything.

# The barriers that were put up, and the held values behind them, by name.
barriers <- new.env()

# A *held* value is a binding as a record keeps it. Its `box` is a list of the value, the function
# of an active binding, or a promise, which is not forced while it stays in a list.
new_held <- function(name, box, kind, is_locked = FALSE) {
  new_object(name = name, box = box, kind = kind, is_locked = is_locked, is_lost = FALSE)
}

hold_binding <- function(name) {
  if (has_barrier(name)) lift_barrier(name)
  is_active <- bindingIsActive(name, globalenv())
  box <- if (is_active) list(activeBindingFunction(name, globalenv())) else peek(name, globalenv())
  kind <- if (is_active) "active" else if (is_lazy(box)) "promise" else "value"
  if (kind == "value") box <- list(globalenv()[[name]])
  held <- new_held(name, unname(box), kind, bindingIsLocked(name, globalenv()))
  held$parts <- find_parts(if (kind == "promise") quote(promise) else box[[1]])
  held
}

hold_params <- function(params) {
  start <- records$start
  if (identical(params, tracker$params)) return()
  tracker$params <- params
  start$values$params <- if (!is.null(params)) {
    held <- new_held("params", list(params), "value", is_locked = TRUE)
    held$parts <- find_parts(NULL)
    held
  }
}

unbind <- function(names) rm(list = names[names %in% names(globalenv())], envir = globalenv())

restore_bindings <- function(values) {
  standing <- intersect(standing_barriers(), names(values))
  behind <- lapply(mget(as.character(standing), barriers), `[[`, "held")
  standing <- standing[are_identical(behind, values[standing])]
  unbind(setdiff(names(globalenv()), standing))
  rm(list = setdiff(names(barriers), standing), envir = barriers)
  lapply(values[setdiff(names(values), standing)], put_up_barrier)
}

put_up_barrier <- function(held) {
  name <- held$name
  barrier <- function(value) if (missing(value)) on_read(name) else on_write(name, list(value))
  barriers[[name]] <- list(held = held, barrier = barrier)
  makeActiveBinding(name, barrier, globalenv())
  if (held$is_locked) lockBinding(name, globalenv())
}

has_barrier <- function(name) {
  !is.null(barriers[[name]]) && exists(name, globalenv(), inherits = FALSE) &&
    bindingIsActive(name, globalenv()) &&
    identical(activeBindingFunction(name, globalenv()), barriers[[name]]$barrier)
}

standing_barriers <- function() {
  names <- intersect(names(barriers), names(globalenv()))
  names <- names[vapply(names, bindingIsActive, NA, globalenv())]
  ours <- lapply(mget(names, barriers), `[[`, "barrier")
  names[are_identical(lapply(names, activeBindingFunction, globalenv()), ours)]
}

are_identical <- function(ones, others) {
  if (identical(unname(ones), unname(others))) return(rep(TRUE, length(ones)))
  as.logical(Map(identical, ones, others))
}

lift_barrier <- function(name) {
  held <- barriers[[name]]$held
  is_locked <- bindingIsLocked(name, globalenv())
  suspendInterrupts({
    .Internal(remove(name, globalenv(), FALSE))
    if (held$kind == "active") {
      makeActiveBinding(name, held$box[[1]], globalenv())
    } else {
      list2env(`names<-`(held$box, name), globalenv())
    }
    if (is_locked) lockBinding(name, globalenv())
  })
}

lift_barriers <- function() lapply(standing_barriers(), lift_barrier)

on_read <- function(name) {
  if (!is.null(tracker$watch)) note_read(tracker$watch, barriers[[name]]$held)
  lift_barrier(name)
  globalenv()[[name]]
}

on_write <- function(name, box) {
  held <- barriers[[name]]$held
  watch <- tracker$watch
  if (!is.null(watch)) {
    # What an assignment does to an active binding is up to its function.
    if (held$kind == "active") note_read(watch, held) else watch$touches[[name]] <- "write"
  }
  lift_barrier(name)
  list2env(`names<-`(box, name), globalenv())
}

note_read <- function(watch, held) {
  watch$touches[[held$name]] <- "read"
  if (!is.null(held$words)) watch$words <- join_words(watch$words, held$words)
  if (isNamespaceLoaded("data.table")) copy_tables(watch, held)
}

# R walks an environment twice for these, and barriers that fall in between would mix up the names.
watch_whole_environment <- function() {
  read_all <- function(envir) {
    if (!identical(envir, globalenv())) return()
    note("lists_names")
    lapply(standing_barriers(), function(name) {
      if (!is.null(tracker$watch)) note_read(tracker$watch, barriers[[name]]$held)
      lift_barrier(name)
    })
  }
  intercept("base", "as.list.environment", read_all, "x")
  intercept("base", "eapply", read_all, "env")
  intercept("base", "lockEnvironment", read_all, "env")
  registerS3method("as.list", "environment", as.list.environment, baseenv())
}

# `set.seed()` looks at the old seed only for the kind of generator, which is a setting.
watch_random_seed <- function() {
  intercept("base", "set.seed", function() {
    watch <- tracker$watch
    if (is.null(watch)) return()
    is_untouched <- has_barrier(".Random.seed")
    if (is_untouched) lift_barrier(".Random.seed")
    if (is_untouched || is.null(present_seed())) watch$touches$.Random.seed <- "write"
  })
}

present_seed <- function() {
  name <- ".Random.seed"
  if (has_barrier(name)) barriers[[name]]$held$box[[1]] else globalenv()[[name]]
}

# The names that the step has read, written and removed. Changes in place are not seen here.
observe_bindings <- function(watch) {
  before <- watch$visible
  present <- names(globalenv())
  touches <- unlist(as.list(watch$touches, all.names = TRUE))
  reads <- names(touches)[touches == "read"]
  kept <- intersect(names(before), present)
  is_standing <- kept %in% standing_barriers()
  was_locked <- vapply(before[kept], `[[`, NA, "is_locked")
  is_relocked <- vapply(kept, bindingIsLocked, NA, globalenv()) != was_locked
  only_read <- Filter(function(name) is_still_bound(before[[name]]), intersect(reads, kept))
  writes <- setdiff(present, setdiff(c(kept[is_standing], only_read), kept[is_relocked]))
  reads <- union(reads, kept[is_standing & is_relocked])
  removes <- setdiff(names(before), present)
  # `rm()` warns of a name that is not there.
  if (length(setdiff(c(removes, kept[!is_standing]), c(names(touches), ".Random.seed")))) {
    watch$lists_names <- TRUE
  }

  seed <- ".Random.seed"
  if (seed %in% writes && !identical(touches[seed][[1]], "write")) {
    # Compiled code often saves the seed again without having drawn a number.
    is_idle <- identical(present_seed(), before[[seed]]$box[[1]])
    reads <- if (is_idle) setdiff(reads, seed) else union(reads, seed)
    if (is_idle) writes <- setdiff(writes, seed)
  }
  list(reads = reads, writes = writes, removes = removes)
}

is_still_bound <- function(held) {
  is_active <- bindingIsActive(held$name, globalenv())
  if (is_active != (held$kind == "active")) return(FALSE)
  if (is_active) return(identical(activeBindingFunction(held$name, globalenv()), held$box[[1]]))
  identical(addresses(peek(held$name, globalenv())), addresses(held$box))
}
