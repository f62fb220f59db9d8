# Hides the graphics devices of a process's owner from a step, which must not draw in or close them.
#
# When a device closes, R makes the next one current, whoever opened it. So during a step we replace
# the functions that move between devices with ones that skip the owner's. R cannot go back to its
# null device while others are open, so a device that writes no file stands in for it.

# The stand-in, and then the owner's devices. A package that is loaded during a step keeps the
# replacements below for good, so this is empty between steps, which makes them harmless.
hidden_devices <- integer()

real_devices <- mget(c("dev.cur", "dev.list", "dev.off", "dev.set"), asNamespace("grDevices"))

open_devices <- function() {
  devices <- real_devices$dev.list()
  devices <- devices[!devices %in% hidden_devices]
  if (length(devices)) devices
}

current_device <- function() {
  if (real_devices$dev.cur() %in% hidden_devices) {
    real_devices$dev.set(c(open_devices(), hidden_devices)[[1]])
  }
  device <- real_devices$dev.cur()
  if (device %in% hidden_devices) c("null device" = 1L) else device
}

ensure_device <- function() if (current_device() == 1) grDevices::dev.new()

device_replacements <- list(
  dev.cur = current_device,
  dev.list = open_devices,
  dev.off = function(which = current_device()) {
    if (!any(which %in% hidden_devices)) real_devices$dev.off(which)
    current_device()
  },
  dev.set = function(which = grDevices::dev.next()) {
    real_devices$dev.set(which)
    ensure_device()
    current_device()
  }
)

# `afterwards` takes each function that puts something back. The caller closes the stand-in.
hide_devices <- function(afterwards) {
  owners <- real_devices$dev.list()
  if (is.null(owners)) return()
  grDevices::pdf(NULL)
  hidden_devices <<- c(real_devices$dev.cur(), owners)
  afterwards(function() hidden_devices <<- integer())
  before_each_page(afterwards, ensure_device)

  imports <- lapply(loadedNamespaces(), function(name) parent.env(asNamespace(name)))
  attached <- lapply(intersect("package:grDevices", search()), as.environment)
  for (envir in c(asNamespace("grDevices"), attached, Filter(environmentIsLocked, imports))) {
    for (name in names(real_devices)) {
      if (identical(envir[[name]], real_devices[[name]])) {
        afterwards(replace_binding(name, device_replacements[[name]], envir))
      }
    }
  }
}

before_each_page <- function(afterwards, hook) {
  for (name in c("before.plot.new", "before.grid.newpage")) afterwards(add_hook(name, hook))
}
