#' The directions in which two representations agree
#'
#' Fits the canonical correlations between two matrices' leading principal components. With
#' `variance = 1` they are those of [stats::cancor()].
#'
#' @param x,y Matrices, data frames or vectors with the same samples in their rows. In `predict()`,
#'   columns are matched by name. For `print()` and `plot()`, `x` is the fit.
#' @param variance Each centred matrix keeps the fewest components that hold this share of its
#'   variance.
#' @param summary_type Whether the score is the mean of the squared correlations (`"yanai"`) or of
#'   the correlations (`"pillai"`).
#' @param groups,clusters,series As in [similarity()]. They change only `chance`.
#' @param random_state Seeds the shuffles for `chance`.
#' @return A list of class `repcheck_svcca` with
#'   * `correlations`, largest first, and `chance`, their means over shuffles of the rows;
#'   * `x_directions` and `y_directions`, with a row for each column of the data, which turn rows
#'     less `x_mean` and `y_mean` into variates of variance 1;
#'   * `kept_rank`, the components kept on each side.
#'
#'   `predict()` gives a list of the variates `x` and `y`, or their score on those rows. On the
#'   fitted rows that is [svcca()]. On held-out rows unrelated matrices score about 0, since a
#'   negative correlation counts against. `plot()` gives a ggplot.
#' @examples
#' training <- seq(1, 50, by = 2)
#' people <- LifeCycleSavings[2:3]
#' money <- LifeCycleSavings[-(2:3)]
#' fit <- svcca_fit(people[training, ], money[training, ], variance = 1)
#' predict(fit, people[-training, ], money[-training, ], type = "score")
#' plot(fit)
#' @export
svcca_fit <- function(x, y, variance = 0.99, summary_type = "yanai", groups = NULL,
                      clusters = NULL, series = NULL, random_state = 0) {
  fit <- call_python(
    "similarity.svcca_fit",
    x = send_matrix(x), y = send_matrix(y), variance = variance, summary_type = summary_type,
    groups = send_groups(groups), clusters = send_groups(clusters), series = series,
    random_state = send_seed(random_state)
  )
  directions <- lapply(fit$sides, function(side) `rownames<-`(side$directions, side$columns))
  means <- lapply(fit$sides, function(side) stats::setNames(c(side$mean), side$columns))
  structure(
    list(
      correlations = c(fit$correlations), chance = c(fit$chance),
      x_directions = directions[[1]], y_directions = directions[[2]],
      x_mean = means[[1]], y_mean = means[[2]],
      kept_rank = c(x = fit$sides[[1]]$rank, y = fit$sides[[2]]$rank),
      summary_type = fit$summary_type
    ),
    class = "repcheck_svcca"
  )
}

#' @rdname svcca_fit
#' @param object A result of `svcca_fit()`.
#' @param type `"variates"` or `"score"`.
#' @param ... Must be empty in `predict()`.
#' @export
predict.repcheck_svcca <- function(object, x, y, type = "variates", ...) {
  refuse_other_arguments("object, x, y and type", ...)
  as_score <- choose_option("type", type, c("variates", "score")) == "score"
  if (missing(x) || missing(y)) abort("Give the rows of both sides, as in predict(fit, x, y).")
  side <- function(mean, directions, rank) {
    columns <- send_vector(names(mean))
    list(mean = array(mean), directions = directions, columns = columns, rank = rank)
  }
  sides <- Map(
    side, object[c("x_mean", "y_mean")], object[c("x_directions", "y_directions")], object$kept_rank
  )
  answer <- call_python(
    "similarity.svcca_predict",
    sides = unname(sides), summary_type = object$summary_type,
    x = send_matrix(x), y = send_matrix(y), as_score = as_score
  )
  if (as_score) answer else lapply(answer, `rownames<-`, row_names_of(x, y))
}

#' @rdname svcca_fit
#' @export
print.repcheck_svcca <- function(x, ...) {
  cat("SVCCA of", x$kept_rank[["x"]], "and", x$kept_rank[["y"]], "components\n")
  print(utils::head(as.data.frame(x), 10), digits = 3, row.names = FALSE)
  if (length(x$correlations) > 10) cat("... and", length(x$correlations) - 10, "more\n")
  invisible(x)
}

#' @rdname svcca_fit
#' @export
as.data.frame.repcheck_svcca <- function(x, ...) {
  data.frame(pair = seq_along(x$correlations), correlation = x$correlations, chance = x$chance)
}

#' @rdname svcca_fit
#' @export
plot.repcheck_svcca <- function(x, ...) {
  pairs <- as.data.frame(x)
  score_lines(pairs$correlation, pairs$chance, "fitted") +
    whole_number_axis() +
    ggplot2::coord_cartesian(ylim = c(0, 1)) +
    ggplot2::labs(x = "pair of canonical variates", y = "correlation")
}
