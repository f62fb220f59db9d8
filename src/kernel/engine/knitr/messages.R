# Reads the server's requests and builds our events, as `messages.rs` defines them.

text_piece_bytes <- 2^20
largest_figure_bytes <- 2^26

read_request <- function(bytes) {
  json <- rawToChar(bytes)
  Encoding(json) <- "UTF-8"
  request <- jsonlite::parse_json(json)
  # A path is bytes, which must not be translated if the code has changed the locale.
  for (name in c("path", "output_file", "stop_file")) {
    if (!is.null(request[[name]])) Encoding(request[[name]]) <- "unknown"
  }
  request
}

# jsonlite would write NULL as an empty object.
without_nulls <- function(...) Filter(Negate(is.null), list(...))

to_json <- function(value) jsonlite::toJSON(value, auto_unbox = TRUE)

to_base64 <- function(bytes) gsub("\n", "", jsonlite::base64_enc(bytes), fixed = TRUE)

valid_text <- function(text) iconv(enc2utf8(text), "UTF-8", "UTF-8", sub = "byte")

# Tells the server which process to interrupt.
describe_process <- function() {
  list(pid = Sys.getpid(), host = Sys.info()[["nodename"]], folder = valid_text(getwd()))
}

# Sends the step's new text, unless the server reads it from the file by itself.
send_text <- function(step) {
  if (!step$sends_text || !isTRUE(file.size(step$output) > step$sent_bytes)) return()
  connection <- file(step$output, "rb")
  on.exit(close(connection))
  seek(connection, step$sent_bytes)
  while (length(piece <- readBin(connection, "raw", text_piece_bytes))) {
    step$send(list(event = "text", base64 = to_base64(piece)))
    step$sent_bytes <- step$sent_bytes + length(piece)
  }
}

send_figure <- function(step, path) {
  is_image <- grepl("[.](png|jpe?g|gif|webp|svg|bmp|tiff?)$", path, TRUE, useBytes = TRUE)
  is_readable <- is_image && !dir.exists(path) && file.access(path, 4) == 0
  base64 <- if (is_readable && file.size(path) <= largest_figure_bytes) {
    to_base64(readBin(path, "raw", file.size(path)))
  }
  step$send(without_nulls(event = "figure", path = valid_text(path), base64 = base64))
}
