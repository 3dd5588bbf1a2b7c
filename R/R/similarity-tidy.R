# The methods of ?tidiers, for similarity() and what follows from it.

#' @export
tidy.repcheck_similarity <- function(x, ...) tidy_table(pair_table(x), estimate = "value")

#' @export
glance.repcheck_similarity <- function(x, ...) {
  pairs <- pair_table(x)
  glance_row(
    measure = x$measure, n_pairs = nrow(pairs),
    n_above_chance = if (!isFALSE(x$display$has_chance)) sum(pairs$above_chance),
    permutations = x$permutations, conf.level = x[["interval"]], nobs = x$n_samples
  )
}

#' @export
autoplot.repcheck_similarity <- function(object, ...) plot(object, ...)

#' @export
tidy.repcheck_similarities <- function(x, ...) {
  tidy_table(stacked_measures(x, pair_table), estimate = "value")
}

#' @export
glance.repcheck_similarities <- function(x, ...) {
  each <- do.call(rbind, lapply(unname(x), glance))
  glance_row(
    n_measures = length(x), n_pairs = sum(each$n_pairs),
    n_above_chance = sum(each$n_above_chance, na.rm = TRUE), permutations = max(each$permutations),
    conf.level = each$conf.level[1], nobs = each$nobs[1]
  )
}

#' @export
autoplot.repcheck_similarities <- function(object, ...) plot(object, ...)

#' @export
tidy.repcheck_difference <- function(x, ...) tidy_table(x, "difference")

#' @export
glance.repcheck_difference <- function(x, ...) tidy(x)

#' @export
autoplot.repcheck_difference <- function(object, ...) plot(object, ...)

#' @export
tidy.repcheck_group_comparison <- function(x, ...) tidy_table(x)

#' @export
glance.repcheck_group_comparison <- function(x, ...) tidy(x)

#' @export
autoplot.repcheck_group_comparison <- function(object, ...) plot(object, ...)

#' @export
tidy.repcheck_disagreement <- function(x, ...) tidy_table(as.data.frame(x), "disagreement")

#' @export
glance.repcheck_disagreement <- function(x, ...) {
  first <- utils::head(most_disputed(x), 1)
  glance_row(
    disagreement = sum(x), top_row = first$row, top_disagreement = first$disagreement,
    nobs = length(x)
  )
}

#' @rdname tidiers
#' @export
augment.repcheck_disagreement <- function(x, data = NULL, ...) {
  refuse_other_arguments("x and data", ...)
  augmented(data, cbind(disagreement = c(x)))
}

#' @export
autoplot.repcheck_disagreement <- function(object, ...) plot(object, ...)

#' @export
tidy.repcheck_svcca <- function(x, ...) tidy_table(as.data.frame(x), "correlation")

#' @export
glance.repcheck_svcca <- function(x, ...) {
  glance_row(
    n_pairs = length(x$correlations), top_correlation = x$correlations[1], top_chance = x$chance[1],
    x_rank = x$kept_rank[["x"]], y_rank = x$kept_rank[["y"]]
  )
}

#' @rdname tidiers
#' @export
augment.repcheck_svcca <- function(x, data, other = data, ...) {
  refuse_other_arguments("x, data and other", ...)
  if (missing(data)) abort("A fit holds no rows. Give both sides, as in augment(fit, x, y).")
  if (missing(other) && !has_columns(data, names(x$y_mean))) {
    abort("data lacks the columns of y. Give both sides, as in augment(fit, x, y).")
  }
  variates <- stats::predict(
    x, known_columns(data, names(x$x_mean)), known_columns(other, names(x$y_mean))
  )
  pairs <- seq_along(x$correlations)
  both <- cbind(variates$x, variates$y)
  augmented(data, `colnames<-`(both, c(paste0("x_", pairs), paste0("y_", pairs))))
}

#' @export
summary.repcheck_svcca <- function(object, ...) as.data.frame(object)

#' @export
autoplot.repcheck_svcca <- function(object, ...) plot(object, ...)
