# The methods of ?tidiers, for consistency, ensembles, curves and matches of features.

#' @export
tidy.repcheck_consistency <- function(x, ...) tidy_table(as.data.frame(x), estimate = "score")

#' @export
glance.repcheck_consistency <- function(x, ...) {
  glance_row(
    indeterminacy = x$indeterminacy, score = x$score, lowest_pair = min(x$pair_scores),
    chance = x$chance, baseline = x[["baseline"]], n_runs = nrow(x$scores),
    n_components = length(x$components), n_unconverged = x$n_unconverged, nobs = NROW(x$consensus)
  )
}

#' @rdname tidiers
#' @export
augment.repcheck_consistency <- function(x, data = NULL, ...) {
  refuse_other_arguments("x and data", ...)
  with_consensus(data, x$consensus)
}

#' @rdname tidiers
#' @export
augment.repcheck_ensemble <- function(x, data = NULL, newdata = NULL, ...) {
  refuse_other_arguments("x, data and newdata", ...)
  if (is.null(newdata)) {
    return(with_consensus(data, x$consensus))
  }
  with_consensus(newdata, stats::predict(x, newdata))
}

with_consensus <- function(data, consensus) {
  if (is.matrix(consensus)) {
    return(augmented(data, consensus))
  }
  augmented(data, data.frame(cluster = factor(unname(consensus))), names(consensus))
}

#' @export
summary.repcheck_consistency <- function(object, ...) object

#' @export
autoplot.repcheck_consistency <- function(object, ...) plot(object, ...)

#' @export
tidy.repcheck_curve <- function(x, ...) tidy_table(as.data.frame(x), "score", n_labels = 1)

#' @export
glance.repcheck_curve <- function(x, ...) {
  best <- as.data.frame(x)[which.max(x$scores), ]
  glance_row(
    param_name = x$param_name, n_values = length(x$scores), best_value = best[[1]],
    best_score = best[[2]], n_unconverged = sum(x$n_unconverged)
  )
}

#' @export
summary.repcheck_curve <- function(object, ...) as.data.frame(object)

#' @export
autoplot.repcheck_curve <- function(object, ...) plot(object, ...)

#' @export
tidy.repcheck_feature_match <- function(x, ...) tidy_table(as.data.frame(x), "correlation")

#' @export
glance.repcheck_feature_match <- function(x, ...) {
  glance_row(
    share = x$share, shuffled_share = x$shuffled_share, threshold = x$threshold,
    n_live_a = x$n_live[[1]], n_live_b = x$n_live[[2]]
  )
}

#' @export
summary.repcheck_feature_match <- function(object, ...) as.data.frame(glance(object))

#' @export
autoplot.repcheck_feature_match <- function(object, ...) plot(object, ...)
