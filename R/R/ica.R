#' Independent component analysis
#'
#' Deterministic FastICA or Infomax, with diagnostics for each component.
#'
#' The rows are centred and whitened to `z` with the leading eigenpairs of their covariance. Each
#' component `y = w.z` is a fixed point of `w <- mean(z g(y)) - mean(g'(y)) w`, orthogonal to the
#' others. Sources have variance 1, and the largest entry of each mixing column is positive.
#' The order of the rows makes no difference to the components, to the last bit.
#' A warning names the components that did not converge or are not identifiable, and rows left out.
#'
#' @param x A numeric matrix or data frame with one row per sample, or an array of epochs.
#' @param n_components How many sources to find, among as many leading principal axes. `NULL` means
#'   the numerical rank of `x`. `"auto"` finds two, among all the axes that the rows determine well.
#' @param feature_scaling Whether to divide each column by its population standard deviation
#'   (1 if it is constant).
#' @param maximum_iterations The most iterations from each start.
#' @param tolerance Stop once `1 - abs(w.w')` of successive directions is at most this. It has no
#'   part in rank.
#' @param algorithm `"deflation"` finds one component at a time. It tries k + 1 starts for each
#'   (8 above 32 components), and keeps the one with the largest absolute excess kurtosis.
#'   `"symmetric"` finds all at once from one start, and orders them by that size. So does
#'   extended `"infomax"`, whose sources need not be uncorrelated, and which takes no `contrast`.
#' @param contrast `"cube"`, `"logcosh"` or `"exp"`, for which `g(y)` is `y^3`, `tanh(y)` or
#'   `y * exp(-y^2 / 2)`. The last two are less swayed by outliers.
#' @param random_state `NULL` uses the fixed starts. A seed gives one random start, to measure
#'   stability. [set.seed()] has no effect.
#' @param precision The type that the data had before R widened it to doubles, whose rounding is
#'   not to count as rank: `"float64"`, `"float32"`, `"float16"` or `"bfloat16"`. `NULL` tells the
#'   first two apart by the values.
#' @param drop_outliers Whether to leave out the few rows that belong to no source and would alone
#'   make a component.
#' @param channel_axis Which dimension of an array has the channels, such as 1 for
#'   `[channel, time, epoch]`. Results have their components there.
#' @return A plain list of class `repcheck_ica`, for k components of p columns:
#' * `sources`: the components of the rows of `x`, as a time series if that is one. `data` is `x`.
#' * `components` (k x p), `mean` and `scale`: the sources are
#'   `scale(x, mean, scale) %*% t(components)`.
#' * `mixing` (p x k): the loadings, in the units of the scaled columns.
#' * `whitening_eigenvalues`: the k largest eigenvalues of the covariance of the scaled columns.
#'   `eigenvalues` has all of them.
#' * `explained_variance` of the scaled columns, and `explained_variance_ratio`, for each component.
#' * `outliers`: the rows that were left out.
#' * `convergence` (`"tolerance"` or `"maximum_iterations_exhausted"`), `iterations`,
#'   `final_delta` and `kurtosis` (excess), for each component.
#' * `identifiable`: `FALSE` for each of two or more components that cannot be told from Gaussian,
#'   and for one that the dropped dimensions show to be a mixture.
#' * `columns`, `n_samples` and `options`: what it was trained on, and how.
#'
#' `summary()` gives the diagnostics as a data frame.
#' @references Hyvarinen and Oja (2000), Independent component analysis: algorithms and
#'   applications. Ablin, Cardoso and Gramfort (2018), Faster independent component analysis by
#'   preconditioning with Hessian approximations.
#' @seealso [predict.repcheck_ica()], [clean()], [plot.repcheck_ica()], [save_model()],
#'   [coef.repcheck_ica()]
#' @examples
#' time <- seq(0, 40, length.out = 1000)
#' sources <- cbind(sin(2 * time), time %% 1.3)
#' x <- sources %*% rbind(c(a = 1, b = 2, c = 1), c(3, -1, 1))
#' fit <- ica(x)
#' fit
#' round(cor(sources, fit$sources), 2)
#' @export
ica <- function(x, n_components = "auto", feature_scaling = FALSE, maximum_iterations = 1000,
                tolerance = 1e-8, algorithm = "deflation", contrast = "cube",
                random_state = NULL, precision = NULL, drop_outliers = TRUE, channel_axis = NULL,
                ...) {
  refuse_call_to_other_ica(feature_scaling, algorithm, ...)
  options <- list(
    n_components = n_components, feature_scaling = feature_scaling,
    maximum_iterations = maximum_iterations, tolerance = tolerance, algorithm = algorithm,
    contrast = contrast, random_state = random_state, precision = precision,
    drop_outliers = drop_outliers, channel_axis = channel_axis
  )
  fit <- new_ica(call_python("ica.fit", x = send_channels(x, channel_axis), options = options))
  fit$sources <- labelled_like(fit$sources, x, channel_axis, rownames(fit$components))
  fit$data <- x
  fit
}

ica_diagnostics <- c(
  "kurtosis", "identifiable", "convergence", "iterations", "final_delta", "explained_variance_ratio"
)

new_ica <- function(fields) {
  labels <- fields$names
  fields$names <- NULL
  dimnames(fields$components) <- list(labels, fields$columns)
  dimnames(fields$mixing) <- list(fields$columns, labels)
  names(fields$mean) <- names(fields$scale) <- fields$columns
  fields$outliers <- c(fields$outliers)
  for (field in c(ica_diagnostics, "explained_variance")) names(fields[[field]]) <- labels
  structure(fields, class = "repcheck_ica")
}

send_ica <- function(model) {
  if (!inherits(model, "repcheck_ica")) {
    abort(
      paste0("model must come from ica() or load_model(), but its class is ", class(model)[1], "."),
      type_error
    )
  }
  fields <- unclass(model)
  fields[c("sources", "data")] <- NULL
  fields["columns"] <- list(send_vector(fields$columns))
  if (!is.null(fields$outliers)) fields$outliers <- as.list(fields$outliers)
  fields
}

send_rows <- function(x) {
  if (!is.list(x) || is.data.frame(x)) {
    return(send_matrix(x))
  }
  if (is.null(names(x)) || any(lengths(x) != 1)) {
    abort("A list is one sample, with a name for each number. Pass more as a data frame.")
  }
  send_matrix(list2DF(x))
}

# The dimension of `x` that has the channels. A data frame's are always its columns.
channel_dimension <- function(x, channel_axis) {
  is_moved <- is.array(x) && is.numeric(channel_axis) &&
    isTRUE(channel_axis %in% c(1, if (length(dim(x)) == 3) 2:3))
  if (is_moved && length(dim(x)) > 1) channel_axis else 2
}

send_channels <- function(x, channel_axis, send = send_matrix) {
  axis <- channel_dimension(x, channel_axis)
  if (!holds_numbers(x) || (axis == 2 && length(dim(x)) < 3)) {
    return(send(x))
  }
  sent_table(as_doubles(x), dimnames(x)[[axis]])
}

# With the labels of `x`, and `channels` for its channels.
labelled_like <- function(values, x, channel_axis, channels) {
  rows <- if (!is.null(dim(x))) row_names_of(x) # the names of one sample are of its columns
  labels <- if (is.array(x) && length(dim(x)) > 1) dimnames(x) else list(rows, NULL)
  if (is.null(labels)) labels <- vector("list", length(dim(values)))
  labels[channel_dimension(x, channel_axis)] <- list(channels)
  if (!all(vapply(labels, is.null, logical(1)))) dimnames(values) <- labels
  is_series <- stats::is.ts(x) && channel_dimension(x, channel_axis) == 2
  if (is_series) stats::ts(values, stats::tsp(x)[1], frequency = stats::frequency(x)) else values
}

# `field` is "sources" or "data".
training_rows <- function(model, field, argument) {
  if (is.null(model[[field]])) {
    origin <- if (is.null(model$sources)) "from load_model()" else "that repcheck 0.1.0 saved"
    abort(paste0("A model ", origin, " holds no rows. Pass ", argument, "."))
  }
  model[[field]]
}

# The `channel_axis` of what is computed from these rows.
axis_of <- function(rows, channel_axis) if (!is.list(rows)) channel_axis

# Epochs, or channels in rows, as a matrix with a row for each time.
rows_in_time <- function(values, channel_axis) {
  if (!is.array(values) || is.null(channel_axis)) {
    return(values)
  }
  sent <- send_channels(values, channel_axis)
  rows <- call_python("ica.as_rows_in_time", sources = sent, channel_axis = channel_axis)
  `colnames<-`(rows, unlist(sent$columns))
}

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
#'   by name, in any order.
#' @param exclude The components to remove: names, positions, or one flag for each component.
#' @return `x` with other values: its class, labels and attributes stay.
#' @examples
#' returns <- diff(log(EuStockMarkets))
#' fit <- ica(returns, 4, algorithm = "infomax")
#' tsp(clean(fit, returns, exclude = 1))
#' @export
clean <- function(model, x, exclude = NULL, channel_axis = model$options$channel_axis) {
  sent <- send_ica(model)
  if (missing(x)) abort("A model holds no data to clean. Pass x.")
  cleaned <- call_python(
    "ica.clean",
    model = sent, x = send_channels(x, channel_axis, send_rows),
    exclude = send_components(exclude), channel_axis = channel_axis
  )
  if (isS4(x)) {
    return(`dimnames<-`(cleaned, dimnames(x)))
  }
  if (!is.list(x)) {
    attributes(cleaned) <- attributes(x)
    return(cleaned)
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

#' @param object A result of `ica()`.
#' @param ... Must be empty in `ica()`.
#' @rdname ica
#' @export
summary.repcheck_ica <- function(object, ...) {
  known <- intersect(ica_diagnostics, names(object))
  data.frame(unclass(object)[known], row.names = rownames(object$components))
}

#' @export
print.repcheck_ica <- function(x, digits = 3, ...) {
  cat(sprintf(
    "ICA: %d component(s) of %d column(s) and %.0f rows (%s)\n",
    nrow(x$components), ncol(x$components), x$n_samples,
    toString(c(x$options$algorithm, if (x$options$algorithm != "infomax") x$options$contrast))
  ))
  if (length(x$outliers)) cat("Rows left out:", x$outliers, fill = TRUE)
  shown <- summary(x)
  shown$converged <- shown$convergence == "tolerance"
  shown[c("convergence", "iterations", "final_delta")] <- NULL
  print(shown, digits = digits, ...)
  invisible(x)
}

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
