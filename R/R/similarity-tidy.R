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
