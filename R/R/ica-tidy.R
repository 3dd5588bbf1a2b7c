#' The coefficients, fitted values and residuals of an ICA
#'
#' The fitted values are the data as the components rebuild it, and the residuals are the rest:
#' what whitening dropped.
#'
#' @inheritParams predict.repcheck_ica
#' @param object,x A result of [ica()] or [load_model()].
#' @param matrix `"unmixing"` is `object$components`, with a row for each component, and `"mixing"`
#'   has a column for each. `tidy()` lists their cells, and without `matrix` the diagnostics.
#' @param data The training rows, which may have other columns too.
#' @return `coef()`, `fitted()` and `residuals()` give matrices, or arrays for epochs. For the
#'   others, see [tidiers].
#' @examples
#' fit <- ica(iris[1:4], 2)
#' coef(fit)
#' head(residuals(fit))
#' tidy(fit, matrix = "mixing")
#' augment(fit, iris)
#' @importFrom stats coef
#' @export
coef.repcheck_ica <- function(object, matrix = "unmixing", ...) {
  refuse_other_arguments("object and matrix", ...)
  switch(choose_option("matrix", matrix, c("unmixing", "mixing")),
    unmixing = object$components,
    mixing = object$mixing
  )
}

#' @rdname coef.repcheck_ica
#' @export
fitted.repcheck_ica <- function(object, newdata, ..., channel_axis = object$options$channel_axis) {
  sources <- stats::predict(object, newdata, ..., channel_axis = channel_axis)
  if (is.list(if (missing(newdata)) object[["data"]] else newdata)) channel_axis <- 2
  inverse_transform(object, sources, channel_axis = channel_axis)
}

#' @rdname coef.repcheck_ica
#' @export
residuals.repcheck_ica <- function(object, newdata, ...,
                                   channel_axis = object$options$channel_axis) {
  refuse_other_arguments("object, newdata and channel_axis", ...)
  if (missing(newdata)) newdata <- training_rows(object, "data", "newdata")
  left <- call_python(
    "ica.residuals",
    model = send_ica(object), newdata = send_channels(newdata, channel_axis, send_rows),
    channel_axis = channel_axis
  )
  labelled_like(left, newdata, channel_axis, object$columns)
}

#' @export
as.data.frame.repcheck_ica <- function(x, ...) {
  data.frame(component = rownames(x$components), summary(x), row.names = NULL)
}

#' @rdname coef.repcheck_ica
#' @export
tidy.repcheck_ica <- function(x, matrix = NULL, ...) {
  if (is.null(matrix)) {
    return(tidy_table(as.data.frame(x)))
  }
  weights <- coef(x, matrix)
  if (tolower(matrix) == "unmixing") weights <- t(weights)
  tibble::tibble(
    component = colnames(weights)[col(weights)], column = ica_columns(x)[row(weights)],
    estimate = c(weights)
  )
}

ica_columns <- function(model) if (is.null(model$columns)) seq_along(model$mean) else model$columns

#' @export
glance.repcheck_ica <- function(x, ...) {
  glance_row(
    algorithm = x$options$algorithm, n_components = nrow(x$components),
    n_columns = ncol(x$components), n_unconverged = sum(x$convergence != "tolerance"),
    n_identifiable = sum(x$identifiable), n_outliers = length(x$outliers), nobs = x$n_samples
  )
}

#' @rdname coef.repcheck_ica
#' @export
augment.repcheck_ica <- function(x, data = x[["data"]], newdata = NULL, ...,
                                 channel_axis = x$options$channel_axis) {
  refuse_other_arguments("x, data, newdata and channel_axis", ...)
  if (is.null(newdata)) {
    rows <- x[["data"]]
    sources <- stats::predict(x)
  } else {
    rows <- data <- newdata
    sources <- stats::predict(x, known_columns(rows, x$columns), channel_axis = channel_axis)
  }
  augmented(rows_in_time(data, channel_axis), rows_in_time(sources, axis_of(rows, channel_axis)))
}

#' @export
autoplot.repcheck_ica <- function(object, ...) plot(object, ...)
