# Stands in for the user's profile when Quarto starts R in another folder than the one that has
# the project's .Rprofile. It does what R would have done on starting there.
local({
  # A pre-render script gets this profile too, and must stay where Quarto started it.
  if (any(endsWith(commandArgs(), "rmd.R"))) {
    setwd(Sys.getenv("RMD_EDITOR_R_START"))
    # A library in .Renviron may be a relative path, which R has looked for in the other folder.
    libraries <- strsplit(Sys.getenv(c("R_LIBS", "R_LIBS_USER")), .Platform$path.sep, fixed = TRUE)
    .libPaths(c(unlist(libraries), .libPaths()))
  }
  Sys.unsetenv(c("R_PROFILE_USER", "RMD_EDITOR_R_START"))
  profiles <- Filter(file.exists, c(".Rprofile", "~/.Rprofile"))
  if (length(profiles)) source(profiles[1])
})
