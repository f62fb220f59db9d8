# Makes functions of R and of packages tell us when they are called.
#
# The function's own compiled code runs in its own frame, after our observer has returned. So no
# frame of ours shows in an error, and R has nothing to compile again.

# The observer is given the values of the function's arguments that are named in `arguments`.
intercept <- function(package, name, observer, arguments = character()) {
  rewrite_function(package, name, arguments, function(code) {
    as.call(c(as.name("{"), observer_calls(observer, arguments), code))
  })
}

# For a function of the base package. `after` is given what `before` has returned.
intercept_around <- function(name, before, after, arguments) {
  rewrite_function("base", name, arguments, function(code) {
    calls <- observer_calls(before, arguments)
    bquote({
      .(calls[[1]])
      .observed <- .(calls[[2]])
      .result <- .(code)
      .(after)(.observed)
      .result
    })
  })
}

# The arguments are evaluated first, so that an error in one is not raised in the observer.
observer_calls <- function(observer, arguments) {
  arguments <- lapply(arguments, as.name)
  list(as.call(c(list, arguments)), as.call(c(observer, arguments)))
}

# A function that this version of the package lacks, or has with other arguments, is left alone.
rewrite_function <- function(package, name, arguments, rewrite) {
  namespace <- asNamespace(package)
  original <- namespace[[name]]
  if (typeof(original) != "closure" || !all(arguments %in% names(formals(original)))) return()
  code <- rewrite(.Internal(bodyCode(original)))
  replacement <- as.function(c(formals(original), code), environment(original))
  attached <- lapply(intersect(paste0("package:", package), search()), as.environment)
  for (envir in c(namespace, attached)) {
    if (exists(name, envir, inherits = FALSE)) replace_binding(name, replacement, envir)
  }
}

is_called_from <- function(names) {
  any(names %in% unlist(lapply(sys.calls(), function(call) all.names(call[[1]]))))
}

# R would take longer to compile our code, in the midst of a step, than that code takes to run.
without_compiler <- function(code) {
  level <- .Internal(enableJIT(0))
  on.exit(.Internal(enableJIT(level)))
  code
}
