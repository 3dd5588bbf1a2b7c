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
#'   first two apart by the values. `"float64"` also says that whole numbers and short decimals are
#'   exact.
#' @param drop_outliers Whether to leave out the few rows that belong to no source and would alone
#'   make a component.
#' @param channel_axis Which dimension of an array has the channels, such as 1 for
#'   `[channel, time, epoch]`. Results have their components there.
#' @return A plain list of class `repcheck_ica`, for k components of p columns:
#' * `sources`: the components of the rows of `x`, as a time series if that is one.
#' * `data`: `x` itself, so [saveRDS()] stores your rows. [save_model()] stores none.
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

without_rows <- function(model) {
  model[c("sources", "data")] <- NULL
  model
}

send_ica <- function(model) {
  if (!inherits(model, "repcheck_ica")) {
    abort(
      paste0("model must come from ica() or load_model(), but its class is ", class(model)[1], "."),
      type_error
    )
  }
  fields <- unclass(without_rows(model))
  fields["columns"] <- list(send_vector(fields$columns))
  if (!is.null(fields$outliers)) fields$outliers <- as.list(fields$outliers)
  fields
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
