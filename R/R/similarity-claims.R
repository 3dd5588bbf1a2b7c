#' Is one score higher than another?
#'
#' Both scores come from the same rows, so overlapping intervals are no test. This one uses the
#' difference of the two on each fold of the intervals.
#'
#' @param x A result of [similarity()] with `interval`.
#' @param first,second Each a row and a column, by label or by position, as in `c("a", "b")`.
#' @return A data frame of one row: the first score less the second as `difference`, its interval
#'   as `lower` and `upper`, and the two-sided `p_value`.
#' @examples
#' result <- similarity(as.list(quakes[c("mag", "stations", "depth")]), interval = 0.95)
#' score_difference(result, c("mag", "stations"), c("mag", "depth"))
#' @export
score_difference <- function(x, first, second) {
  require_similarity(x)
  new_claim("repcheck_difference", call_python(
    "similarity.difference",
    values = x$values, left_out = x[["left_out"]], beyond = x[["beyond"]], level = x[["interval"]],
    labels = lapply(unname(x[c("row_labels", "column_labels")]), send_vector),
    cells = lapply(list(first, second), send_labels)
  ))
}

#' Are matrices with the same label more alike?
#'
#' @param x A result of [similarity()] without `other`.
#' @param labels One for each matrix, such as its learning rate: in their order, or by their names.
#' @param random_state Seeds the orders of the labels, where there are too many to try all.
#' @return A data frame of one row: the mean score `within` and `between` groups, and the one-sided
#'   `p_value` from permuting the labels.
#' @examples
#' result <- similarity(as.list(mtcars[c("cyl", "disp", "wt", "am", "gear", "drat")]))
#' compare_groups(result, rep(c("size", "gearing"), each = 3))
#' @export
compare_groups <- function(x, labels, random_state = 0) {
  require_similarity(x)
  new_claim("repcheck_group_comparison", call_python(
    "similarity.compare_groups",
    values = x$values, one_set = is_one_set(x), names = send_vector(x$row_labels),
    labels = send_matrix_labels(labels), lower_is_alike = isTRUE(x$display$lower_is_alike),
    random_state = send_seed(random_state)
  ))
}

new_claim <- function(class, fields) structure(list2DF(fields), class = c(class, "data.frame"))

#' @export
plot.repcheck_difference <- function(x, ...) {
  shown <- ggplot2::aes(
    .data$difference, p_value_text(.data$p_value), xmin = .data$lower, xmax = .data$upper
  )
  ggplot2::ggplot(as.data.frame(x), shown) +
    ggplot2::geom_vline(xintercept = 0, linetype = "dashed", colour = "grey30") +
    ggplot2::geom_pointrange() +
    ggplot2::labs(x = "the first score less the second", y = NULL) +
    ggplot2::theme_minimal()
}

#' @export
plot.repcheck_group_comparison <- function(x, ...) {
  pairs <- rep(c("within groups", "between groups"), each = nrow(x))
  means <- data.frame(pairs, score = c(x$within, x$between))
  ggplot2::ggplot(means, ggplot2::aes(.data$score, .data$pairs)) +
    ggplot2::geom_point(size = 3) +
    ggplot2::expand_limits(x = 0) +
    ggplot2::labs(x = "mean score", y = NULL, subtitle = toString(p_value_text(x$p_value))) +
    ggplot2::theme_minimal()
}

p_value_text <- function(p_value) sprintf("p = %.2g", p_value)

require_similarity <- function(x) {
  if (inherits(x, "repcheck_similarities")) abort("x has several measures. Take one, as x[[1]].")
  if (!inherits(x, "repcheck_similarity")) abort("x must be a result of similarity().", type_error)
}

# Factors and dates go as their text, and NA as None.
send_labels <- function(labels) {
  if (is.object(labels) && is.atomic(labels)) labels <- as.character(labels)
  lapply(send_vector(labels), function(label) if (!rlang::is_na(label)) label)
}

send_matrix_labels <- function(labels) {
  if (is.matrix(labels)) labels <- as.data.frame(labels)
  if (is.data.frame(labels)) labels <- do.call(paste, c(unname(labels), sep = ", "))
  if (!is.null(labels)) stats::setNames(send_labels(labels), names(labels))
}
