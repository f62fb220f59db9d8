# Makes an R kernel ready for requests. `input` comes from the server.

event_type <- "application/vnd.rmd-editor.event+json"
irkernel_name <- "jupyter:irkernel"

# IRkernel's environment on the search path, and its way of sending data. ark has neither.
irkernel_shadows <- if (irkernel_name %in% search()) as.environment(irkernel_name)
display <- getOption("jupyter.base_display_func")

send_event <- function(event) {
  if (is.null(display)) return(cat(event_type, to_json(event), "\n", sep = ""))
  # IRkernel ends if the code has detached its environment.
  if (!irkernel_name %in% search()) {
    irkernel_shadows <<- attach(irkernel_shadows, name = irkernel_name, warn.conflicts = FALSE)
  }
  display(structure(list(event), names = event_type))
}

# Takes back what IRkernel does for notebooks, since code could pass here and fail in a render.
undo_irkernel <- function() {
  rm(list = intersect(c("View", "edit"), names(irkernel_shadows)), envir = irkernel_shadows)
  options(crayon.enabled = NULL, jupyter.in_kernel = NULL)
  if (isTRUE(attr(getOption("repos"), "irkernel"))) options(repos = c(CRAN = "@CRAN@"))
  rm(list = intersect(".pbd_env", names(globalenv())), envir = globalenv())
}

require_knitr()

# pbdZMQ keeps this among the user's objects, where code may remove it. It also finds a copy further
# up the search path.
if (!is.null(irkernel_shadows) && !is.null(globalenv()$.pbd_env)) {
  assign(".pbd_env", globalenv()$.pbd_env, irkernel_shadows)
}

# Other documents may be attached to this kernel already.
sessions <- getOption("rmd.editor.sessions", sessions)
options(rmd.editor.sessions = sessions, rmd.editor.serve = function(base64) {
  serve(jsonlite::base64_dec(base64), send_event, sends_mid_step = !is.null(display))
})

if (!input$is_attached) {
  # A signal that comes while IRkernel is between two evaluations would end it.
  options(interrupt = function() tryInvokeRestart("resume"))
  if (!is.null(irkernel_shadows)) undo_irkernel()
  # The kernel was started with the compiler off. Steps, and the programs they start, have it on.
  if (Sys.getenv("R_ENABLE_JIT") == "00") {
    Sys.unsetenv("R_ENABLE_JIT")
    jit_level <- 3
  }
}

send_event(c(event = "ready", describe_process()))
