# Looks inside a value for the parts that can change without an assignment, and for its memory.
#
# Nothing here runs the document's code: no promise is forced, and no active binding is called.

# Objects that hold environments or pointers, but that nobody changes through a variable.
unchanging_classes <- c(
  "srcref", "srcfile", "S7_class", "classRepresentation", "refClassRepresentation",
  "refObjectGenerator", "classGeneratorFunction", "standardGeneric", "nonstandardGenericFunction",
  "MethodDefinition", "refMethodDef", "NativeSymbolInfo", "DLLInfo", "lmerMod", "glmerMod",
  "lmerModLmerTest", "stanfit"
)

# Attributes that are bookkeeping: R's, data.table's and readr's.
ignored_attributes <- c("srcfile", "row.names", "class", ".internal.selfref", "problems")

# ggplot2 works these out anew in a layer whenever it draws the plot.
ggplot_scratch_fields <- c("computed_geom_params", "computed_stat_params", "computed_mapping")

# Past this many values at one depth, R's own serialiser walks them faster than we can.
widest_walk <- 5000

address <- function(value) .Internal(address(value))

addresses <- function(values) as.character(lapply(unname(values), address))

# The values of bindings as a list, with promises left as they are.
peek <- function(names, envir) .Internal(getVarsFromFrame(as.character(names), envir, FALSE))

# Whether the list holds a promise that has not been forced. Only such a promise still has an
# environment, which its serialised form shows by a flag. Anything large is its value.
is_lazy <- function(box) {
  if (vapply(box, typeof, "") != "promise" || utils::object.size(box) > 2^20) return(FALSE)
  bytes <- serialize(unname(box), NULL, version = 2, refhook = function(reference) "")
  as.logical(bytes[[25]] & as.raw(4))
}

# `environments` has the state of each by address, and `bytes` the size of each vector by address.
find_parts <- function(value) {
  parts <- new_object(
    environments = new_object(), tables = list(), handles = list(), pointers = character(),
    bytes = numeric(), has_code = FALSE
  )
  values <- list(value)
  while (length(values)) {
    is_wide <- length(values) > widest_walk && is.null(names(values))
    values <- if (is_wide) references_in(parts, values) else look_into(parts, unname(values))
  }
  parts
}

# Notes what these values are, and returns the values directly inside them.
look_into <- function(parts, values) {
  types <- vapply(values, typeof, "")
  if (any(types %in% c("closure", "language", "symbol", "expression"))) parts$has_code <- TRUE
  is_wanted <- !types %in% c("symbol", "NULL", "...", "bytecode", "builtin", "special")
  is_wanted[is_wanted] <- !vapply(values[is_wanted], is_unchanging, NA)
  values <- values[is_wanted]
  types <- types[is_wanted]
  has_class <- function(classes) vapply(values, function(it) any(oldClass(it) %in% classes), NA)
  parts$tables <- c(parts$tables, values[has_class("data.table")])
  parts$handles <- c(parts$handles, values[has_class(c("connection", "SQLiteConnection"))])
  parts$pointers <- c(parts$pointers, addresses(values[types %in% c("externalptr", "weakref")]))
  vectors <- values[types == "list" | vapply(values, is.atomic, NA)]
  parts$bytes[addresses(vectors)] <- vapply(vectors, own_bytes, 0)

  is_environment <- types == "environment"
  attributes <- flatten(lapply(values[!is_environment], attributes), use.names = TRUE)
  unname(c(
    attributes[!names(attributes) %in% ignored_attributes],
    flatten(values[types %in% c("list", "pairlist")]),
    lapply(values[types == "closure"], environment),
    flatten(lapply(values[is_environment], look_into_environment, parts = parts))
  ))
}

flatten <- function(lists, ...) as.list(unlist(lists, recursive = FALSE, ...))

is_unchanging <- function(value) {
  # The document may keep one of the hooks that `capture.R` gives knitr.
  if (is.function(value) && is.environment(attr(value, "step"))) return(TRUE)
  any(oldClass(value) %in% unchanging_classes) || typeof(value) == "environment" && (
    isNamespace(value) || identical(value, emptyenv()) || identical(value, baseenv()) ||
      identical(value, globalenv()) || any(startsWith(environmentName(value), "package:"))
  )
}

look_into_environment <- function(envir, parts) {
  key <- addresses(list(envir))
  if (!is.null(parts$environments[[key]])) return(list())
  state <- environment_state(envir)
  values <- state$values
  types <- vapply(values, typeof, "")
  promises <- names(values)[types == "promise"]
  lazy <- Filter(function(name) is_lazy(values[name]), promises)
  # A constant has the same value whenever it is forced.
  is_computed <- function(name) is.language(do.call(substitute, list(as.name(name), envir)))
  waiting <- Filter(is_computed, lazy)
  parts$environments[[key]] <- list(envir = envir, state = state, lazy = waiting)
  if (length(waiting)) parts$has_code <- TRUE
  # The methods of ggplot2's objects lead to much of the package, and keep no state of their own.
  is_inside <- types != "promise" & !(types == "closure" & inherits(envir, "ggproto"))
  forced <- mget(setdiff(promises, lazy), envir)
  unname(c(values[is_inside], forced, state$active, state$attributes, list(state$parent)))
}

environment_state <- function(envir) {
  names <- ls(envir, all.names = TRUE, sorted = FALSE)
  if (inherits(envir, "ggproto")) names <- setdiff(names, ggplot_scratch_fields)
  names <- names[order(names, method = "radix")]
  is_active <- vapply(names, bindingIsActive, NA, envir)
  list(
    values = peek(names[!is_active], envir), attributes = attributes(envir),
    active = lapply(names[is_active], activeBindingFunction, envir), parent = parent.env(envir),
    locks = c(environmentIsLocked(envir), vapply(names, bindingIsLocked, NA, envir))
  )
}

# The environments and pointers anywhere in many values. Names keep them from coming here again.
references_in <- function(parts, values) {
  found <- list()
  nowhere <- file(nullfile(), "wb", raw = TRUE)
  on.exit(close(nowhere))
  suppressWarnings(serialize(values, nowhere, xdr = FALSE, refhook = function(reference) {
    found[[length(found) + 1]] <<- reference
    ""
  }))
  parts$has_code <- TRUE
  parts$bytes[[addresses(values[1])]] <- as.numeric(utils::object.size(values))
  found <- found[!duplicated(addresses(found))]
  structure(found, names = rep("", length(found)))
}

# Without what a list holds. Measuring all of a long vector's strings would take too long.
own_bytes <- function(vector) {
  if (is.list(vector)) return(0)
  size <- function(value) as.numeric(utils::object.size(value))
  if (!is.character(vector) || length(vector) <= 1000) return(size(vector))
  sample <- .subset(vector, seq(1, length(vector), length.out = 1000))
  size(sample) / 1000 * length(vector)
}

is_exactly <- function(one, other) {
  identical(one, other, num.eq = FALSE, single.NA = FALSE, attrib.as.set = FALSE,
            ignore.srcref = FALSE)
}

# Whether later steps would get the same from a new value as they got from the old one.
is_same_value <- function(new, old, in_tables) {
  if (is.null(old) || old$is_lost || new$kind != "value" || old$kind != "value") return(FALSE)
  if (new$is_locked != old$is_locked) return(FALSE)
  # Two tables that are equal still differ in which other names a change would reach.
  if (!identical(addresses(new$parts$tables), addresses(old$parts$tables))) return(FALSE)
  shared <- function(held) in_tables %in% names(held$parts$bytes)
  if (!identical(shared(new), shared(old))) return(FALSE)
  if (!identical(new$parts$pointers, old$parts$pointers)) return(FALSE)
  if (!is.function(new$box[[1]])) return(is_exactly(new$box, old$box))
  source_text <- function(held) as.character(attr(held$box[[1]], "srcref"))
  identical(new$box, old$box, num.eq = FALSE) && identical(source_text(new), source_text(old))
}
