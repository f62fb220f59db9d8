# Starts IRkernel, even where the project's .Rprofile has hidden the library that holds it, as renv
# does. The library paths themselves stay as the project has set them.
local({
  Sys.unsetenv("RMD_EDITOR_R_START")
  variables <- c("R_LIBS", "R_LIBS_USER", "R_LIBS_SITE")
  hidden <- Sys.getenv(c(paste0("RENV_DEFAULT_", variables), variables))
  hidden <- unlist(strsplit(hidden, .Platform$path.sep, fixed = TRUE), use.names = FALSE)
  hidden <- c(path.expand(hidden), R.home("site-library"), R.home("library"))
  # The project's own version of a package comes first.
  libraries <- unique(c(.libPaths(), hidden[dir.exists(hidden)]))
  for (name in c("IRkernel", "IRdisplay", "pbdZMQ")) loadNamespace(name, lib.loc = libraries)
})
IRkernel::main()
