#' Which model explains the subjects' dissimilarities?
#'
#' Scores each model against each subject, finds how well any model could do, and tests the models
#' against zero, against that ceiling and against one another.
#'
#' @param subjects,models Lists of dissimilarities of the same conditions: each a [stats::dist]
#'   object or a square matrix. Any other matrix or data frame has a row of features for each
#'   condition. Names become the labels.
#' @param method Any method of [rsa()].
#' @param over What conclusions extend to: new `"subjects"` under these conditions, `"both"` new
#'   subjects and new conditions, or these subjects under new `"conditions"`. One subject always
#'   gets the last.
#' @param distance Between the rows of a matrix of features: `"correlation"`, `"cosine"` or
#'   `"euclidean"`. A single feature has its absolute differences.
#' @param resamples How often conditions are drawn with replacement, unless `over` is `"subjects"`.
#' @param interval The level of the intervals.
#' @param random_state Seeds those draws. `NULL` draws a seed from R's generator.
#' @param x A result of `evaluate_models()`.
#' @param ... Not used.
#' @return A list of class `repcheck_evaluation`:
#'   * `scores`: subjects by models.
#'   * `noise_ceiling`: `lower` is the mean score of a subject with the pool of the others, and
#'     `upper` with that of all. The true model is expected between them. `NaN` for one subject.
#'
#'   `as.data.frame()` and `summary()` have a row for each model: its `mean`, `stderr`, and the
#'   interval as `lower` and `upper`. `p_value` tests that the mean is above 0, and `p_ceiling` that
#'   it is below the lower ceiling. `differences()` has a row for each pair of models, with a
#'   two-sided `p_value`. Adjusted p-values are by Holm's method. `plot()` returns a ggplot.
#' @references Schütt, Kipnis, Diedrichsen and Kriegeskorte (2023), Statistical inference on
#'   representational geometries. eLife.
#' @seealso [dissimilarity()], [tidiers]
#' @examples
#' # Which months are alike in Nottingham's weather? Each of 20 years is a subject.
#' years <- lapply(split(nottem, floor(time(nottem))), dist)
#' angle <- 2 * pi * (1:12) / 12
#' models <- list(calendar = dist(1:12), season = dist(cos(angle - pi / 6)))
#' result <- evaluate_models(years, models)
#' result
#' differences(result)
#' plot(result)
#' @export
evaluate_models <- function(subjects, models, method = "rho_a", over = "subjects",
                            distance = "correlation", resamples = 1000, interval = 0.95,
                            random_state = 0) {
  fields <- call_python(
    "similarity.evaluation.evaluate",
    subjects = send_matrices(listed_squares(subjects, "subject")),
    models = send_matrices(listed_squares(models, "model")), method = method, over = over,
    distance = distance, resamples = resamples, interval = interval,
    random_state = send_seed(random_state)
  )
  dimnames(fields$scores) <- list(fields$subjects, fields$models)
  names(fields$noise_ceiling) <- c("lower", "upper")
  as_table <- function(columns) list2DF(lapply(columns, as.vector))
  fields$table <- as_table(fields$table)
  fields$differences[c("first", "second")] <- lapply(fields$differences[1:2], as.character)
  fields$differences <- as_table(fields$differences)
  structure(fields, class = "repcheck_evaluation")
}

# Also from one dissimilarity, or from a stack of squares.
listed_squares <- function(items, label) {
  size <- dim(items)
  if (length(size) == 3 && size[1] == size[2] && size[2] != size[3]) {
    return(asplit(items, 3))
  }
  may_be_condensed_rows <- length(size) == 2 && size[1] != size[2]
  if (may_be_condensed_rows) items else as_collection(items, label)
}

#' @rdname evaluate_models
#' @export
differences <- function(x) {
  if (!inherits(x, "repcheck_evaluation")) {
    abort("x must be a result of evaluate_models().", type_error)
  }
  x$differences
}

#' @rdname evaluate_models
#' @export
as.data.frame.repcheck_evaluation <- function(x, ...) x$table

#' @export
summary.repcheck_evaluation <- function(object, ...) object$table

#' @export
print.repcheck_evaluation <- function(x, ...) {
  writeLines(x$display$heading)
  shown <- x$table[x$display$columns]
  styles <- ifelse(startsWith(names(shown), "p_"), "%.2g", "%.3f")
  shown[-1] <- Map(sprintf, styles[-1], shown[-1])
  print(shown, row.names = FALSE)
  if (nzchar(x$display$verdict)) writeLines(x$display$verdict)
  invisible(x)
}

#' @export
tidy.repcheck_evaluation <- function(x, ...) tidy_table(x$table, estimate = "mean")

#' @export
glance.repcheck_evaluation <- function(x, ...) {
  glance_row(
    method = x$method, over = x$over, ceiling_lower = x$noise_ceiling[["lower"]],
    ceiling_upper = x$noise_ceiling[["upper"]], n_models = length(x$models),
    n_conditions = x$n_conditions, conf.level = x$interval, nobs = length(x$subjects)
  )
}

#' @export
autoplot.repcheck_evaluation <- function(object, ...) plot(object, ...)

#' @rdname evaluate_models
#' @export
plot.repcheck_evaluation <- function(x, ...) {
  bars <- stats::na.omit(cbind(x$table[c("mean", "lower", "upper")], place = seq_along(x$models)))
  ceiling <- stats::na.omit(as.data.frame(as.list(x$noise_ceiling)))
  marks <- stats::setNames(as.data.frame(x$display$marks), c("winner", "loser", "height"))
  ends <- x$display$range
  level <- sprintf("%g%% interval", 100 * x$interval)
  winning <- wrapped(x$display$difference_label, 20)
  ggplot2::ggplot(bars, ggplot2::aes(.data$place, .data$mean)) +
    ggplot2::geom_rect(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper, fill = "noise ceiling"), ceiling,
      xmin = -Inf, xmax = Inf, inherit.aes = FALSE
    ) +
    ggplot2::geom_col(width = 0.7, fill = "#1f77b4") +
    ggplot2::geom_linerange(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper, linetype = level)
    ) +
    ggplot2::geom_segment(ggplot2::aes(.data$winner, .data$height, xend = .data$loser), marks) +
    ggplot2::geom_segment(
      ggplot2::aes(.data$loser, .data$height, yend = .data$height - x$display$tick), marks
    ) +
    ggplot2::geom_point(ggplot2::aes(.data$winner, .data$height, shape = winning), marks) +
    ggplot2::scale_fill_manual(values = "grey80") +
    label_axis("x", x$models, limits = c(0.5, length(x$models) + 0.5)) +
    ggplot2::scale_y_continuous(breaks = Filter(function(y) y <= ends[2], pretty(ends))) +
    ggplot2::labs(
      title = paste("For", x$display$extent), x = NULL, y = x$method,
      fill = NULL, linetype = NULL, shape = NULL
    ) +
    ggplot2::theme_minimal()
}
