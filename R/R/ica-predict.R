#' Sources of new rows, and data rebuilt from sources
#'
#' `predict()` gives the sources of rows. `inverse_transform()` mixes sources back into data, and
#' can leave out components. What whitening dropped is not rebuilt, so remove artefacts with
#' [clean()].
#'
#' @param object,model A result of [ica()] or [load_model()].
#' @param newdata A matrix, a data frame, or one sample as a named vector. Named columns are
#'   matched by name, in any order. Without it, the training rows.
#' @param sources Sources, as `predict()` gives them. Without it, those of the training rows.
#' @param exclude The components to leave out: names, positions, or one flag for each component.
#' @param channel_axis As in [ica()], for data of another shape than the training data's.
#' @param ... Must be empty.
#' @return A matrix with one row per sample or, for epochs, an array.
#' @examples
#' time <- seq(0, 40, length.out = 1000)
#' x <- cbind(sin(2 * time), time %% 1.3) %*% rbind(c(a = 1, b = 2, c = 1), c(3, -1, 1))
#' fit <- ica(x)
#' predict(fit, c(c = 1, a = 2, b = 1))
#' head(inverse_transform(fit, predict(fit, x), exclude = "component_1"))
#' @export
predict.repcheck_ica <- function(object, newdata, ...,
                                 channel_axis = object$options$channel_axis) {
  refuse_other_arguments("object, newdata and channel_axis", ...)
  if (missing(newdata)) {
    return(training_rows(object, "sources", "newdata"))
  }
  sources <- call_python(
    "ica.transform",
    model = send_ica(object), newdata = send_channels(newdata, channel_axis, send_rows),
    channel_axis = channel_axis
  )
  labelled_like(sources, newdata, channel_axis, rownames(object$components))
}

#' @rdname predict.repcheck_ica
#' @export
inverse_transform <- function(model, sources, exclude = NULL,
                              channel_axis = model$options$channel_axis) {
  sent <- send_ica(model)
  if (missing(sources)) sources <- training_rows(model, "sources", "sources")
  rebuilt <- call_python(
    "ica.inverse_transform",
    model = sent, sources = send_channels(sources, channel_axis, send_rows),
    exclude = send_components(exclude), channel_axis = channel_axis
  )
  labelled_like(rebuilt, sources, channel_axis, model$columns)
}

#' Remove components from data
#'
#' Subtracts the chosen components, such as artefacts, and nothing else.
#'
#' @inheritParams predict.repcheck_ica
#' @param model A result of [ica()] or [load_model()].
#' @param x A matrix, a data frame, a time series or an array of epochs. Named columns are matched
#'   by name, in any order. By default, the rows that the model was fitted to.
#' @param exclude The components to remove: names, positions, or one flag for each component.
#' @return `x` with other values: its class, labels and attributes stay.
#' @examples
#' returns <- diff(log(EuStockMarkets))
#' fit <- ica(returns, 4, algorithm = "infomax")
#' tsp(clean(fit, returns, exclude = 1))
#' @export
clean <- function(model, x, exclude = NULL, channel_axis = model$options$channel_axis) {
  sent <- send_ica(model)
  if (missing(x)) x <- training_rows(model, "data", "x")
  cleaned <- call_python(
    "ica.clean",
    model = sent, x = send_channels(x, channel_axis, send_rows),
    exclude = send_components(exclude), channel_axis = channel_axis
  )
  if (isS4(x)) {
    return(`dimnames<-`(cleaned, dimnames(x)))
  }
  if (!is.list(x)) {
    return(`attributes<-`(cleaned, attributes(x))) # an assignment would copy the values
  }
  owners <- rep(seq_along(x), vapply(x, NCOL, integer(1)))
  for (column in seq_along(x)) x[[column]][] <- c(cleaned[, owners == column])
  x
}

# A logical NA would arrive as TRUE, and a factor as its codes.
send_components <- function(chosen) {
  refuse_non_vector(chosen, "The choice of components")
  if (anyNA(chosen)) abort("The choice of components holds NA.")
  send_vector(if (is.factor(chosen)) as.character(chosen) else chosen)
}

# `field` is "sources" or "data".
training_rows <- function(model, field, argument) {
  if (is.null(model[[field]])) {
    origin <- if (is.null(model$sources)) "A model from load_model()" else "This model"
    abort(paste0(origin, " holds no rows. Pass ", argument, "."))
  }
  model[[field]]
}
