#' Save and open a model
#'
#' One JSON format with exact numbers, which Python reads with `repcheck.load()` and writes with
#' `ICA.save()`. The write is atomic. The file holds no training rows, and opening it runs no code.
#' A truncated, foreign or newer file is an error.
#'
#' @param model A result of [ica()] or `load_model()`.
#' @param path The file.
#' @return `save_model()` returns `path`, invisibly. `load_model()` returns the model as [ica()]
#'   does, without `sources` and `data`.
#' @examples
#' time <- seq(0, 40, length.out = 1000)
#' x <- cbind(sin(2 * time), time %% 1.3) %*% rbind(c(a = 1, b = 2, c = 1), c(3, -1, 1))
#' path <- save_model(ica(x), tempfile(fileext = ".json"))
#' predict(load_model(path), x[1:3, ])
#' @export
save_model <- function(model, path) {
  call_python("ica.save", model = send_ica(model), path = send_path(path))
  invisible(path)
}

#' @rdname save_model
#' @export
load_model <- function(path) {
  new_ica(call_python("ica.load", path = send_path(path)))
}

send_path <- function(path) {
  if (!is.character(path) || length(path) != 1 || is.na(path)) {
    abort("path must be the name of one file.", type_error)
  }
  path.expand(path)
}
