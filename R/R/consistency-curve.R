#' Consistency as one parameter varies
#'
#' Fits a [consistency_ensemble()] for each value of a parameter, most often to choose the number
#' of components. For ICA use `indeterminacy = "permutation"`: under `"linear"`, runs that span the
#' same subspace score 1 whatever their components.
#'
#' @param x The data, with one sample in each row. For the methods, a curve.
#' @param estimator As for [consistency_ensemble()].
#' @param param_name An option of [ica()], a parameter of the scikit-learn object, or an argument of
#'   the function.
#' @param param_range A vector or a list of the values to try.
#' @param ... Further arguments of [consistency_ensemble()], and options of the estimator.
#' @return A list of class `repcheck_curve`, with an entry for each value in `scores`,
#'   `pair_scores`, `stability` (of each component) and `n_unconverged`. `plot()` returns a ggplot.
#' @examples
#' curve <- consistency_curve(
#'   USArrests, prcomp, "rank.", 1:4,
#'   scale. = TRUE, indeterminacy = "permutation", resample = "bootstrap"
#' )
#' curve
#' plot(curve)
#' @export
consistency_curve <- function(x, estimator, param_name, param_range, ...) {
  if (is.function(x) || inherits(x, c("repcheck_ica", "python.builtin.object"))) {
    abort("In R the data comes first: consistency_curve(x, estimator, param_name, param_range).")
  }
  if (!rlang::is_string(param_name)) abort("param_name must be the name of one parameter.")
  refuse_non_vector(param_range, "param_range")
  if (!length(param_range)) abort("param_range is empty. List the values to try.")
  options <- list(...)
  if (param_name %in% c(names(options), names(formals(consistency_ensemble)))) {
    abort(paste0("param_name cannot be \"", param_name, "\", which is set by another argument."))
  }
  told <- list()
  point_at <- function(value) {
    arguments <- c(list(x, estimator), stats::setNames(list(value), param_name), options)
    ensemble <- withCallingHandlers(
      do.call(consistency_ensemble, arguments, quote = TRUE),
      repcheck_runs = function(condition) invokeRestart("repcheck_told")
    )
    runs <- ensemble$runs
    told$names <<- c(told$names, paste("run", seq_along(runs$converged), "at", value_text(value)))
    told$converged <<- c(told$converged, runs$converged)
    told$warnings <<- c(told$warnings, runs$warnings)
    unclass(ensemble)[c("score", "pair_scores", "stability", "n_unconverged")]
  }
  points <- each_warning_once(lapply(param_range, point_at))
  tell_of_runs(told, told$names)
  structure(
    list(
      param_name = param_name,
      param_range = param_range,
      scores = vapply(points, `[[`, double(1), "score"),
      pair_scores = lapply(points, `[[`, "pair_scores"),
      stability = lapply(points, `[[`, "stability"),
      n_unconverged = vapply(points, `[[`, integer(1), "n_unconverged")
    ),
    class = "repcheck_curve"
  )
}

#' @rdname consistency_curve
#' @export
as.data.frame.repcheck_curve <- function(x, ...) {
  values <- x$param_range
  table <- data.frame(
    value = if (is.list(values)) vapply(values, value_text, character(1)) else values,
    score = x$scores,
    lowest_pair = vapply(x$pair_scores, min, double(1)),
    lowest_stability = vapply(x$stability, min, double(1)),
    unconverged = x$n_unconverged,
    row.names = NULL
  )
  names(table)[1] <- x$param_name
  table
}

#' @rdname consistency_curve
#' @export
print.repcheck_curve <- function(x, ...) {
  print_decimals(as.data.frame(x), c("score", "lowest_pair", "lowest_stability"))
  invisible(x)
}

value_text <- function(value) if (is.atomic(value)) toString(value) else shortened(deparse1(value))

each_warning_once <- function(code) {
  said <- character()
  withCallingHandlers(code, repcheck_warning = function(warning) {
    if (conditionMessage(warning) %in% said) invokeRestart("muffleWarning")
    said <<- c(said, conditionMessage(warning))
  })
}
