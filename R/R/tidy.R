#' Tidy tables and plots of every result
#'
#' Every result has these methods, which also work with broom attached:
#' * `as.data.frame()` is the table that Python's `to_frame()` gives.
#' * `tidy()` is that table as a tibble, with each pair of a symmetric result once. Its main figure
#'   is `estimate`, and broom's names `std.error`, `conf.low`, `conf.high`, `p.value` and
#'   `adj.p.value` stand for `stderr`, `lower`, `upper`, `p_value` and `p_adjusted`.
#' * `glance()` is one row about the whole result.
#' * `autoplot()` is `plot()`, with the same arguments.
#'
#' `augment()` adds to each row of the data what a result knows of it, in columns that start with a
#' dot: the sources of [ica()], the consensus of [consistency()] and [consistency_ensemble()], the
#' variates of [svcca_fit()] and the shares of [sample_disagreement()]. Row names become
#' `.rownames`.
#'
#' @param x A result.
#' @param data The rows that the result is of. They may have other columns too.
#' @param other For [svcca_fit()], the rows of `y`, unless `data` has the columns of both sides.
#' @param newdata Other rows, to which the model is applied.
#' @param ... Must be empty in `augment()`. The others ignore it.
#' @return A tibble.
#' @examples
#' result <- similarity(as.list(USArrests), interval = 0.95, series = FALSE)
#' tidy(result)
#' glance(result)
#'
#' fit <- ica(faithful)
#' tidy(fit, matrix = "mixing")
#' augment(fit)
#' @name tidiers
NULL

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment

#' @importFrom ggplot2 autoplot
#' @export
ggplot2::autoplot

broom_names <- c(
  stderr = "std.error", lower = "conf.low", upper = "conf.high", p_value = "p.value",
  p_adjusted = "adj.p.value"
)

# `estimate` names the column with the main figure. The first `n_labels` have the user's names,
# which get an underscore where they would be taken for broom's.
tidy_table <- function(table, estimate = NULL, n_labels = 0) {
  renamed <- c(broom_names, stats::setNames(rep("estimate", length(estimate)), estimate))
  names <- names(table)
  is_label <- seq_along(names) <= n_labels
  known <- !is_label & names %in% names(renamed)
  names[known] <- renamed[names[known]]
  taken <- is_label & names %in% names[!is_label]
  names[taken] <- paste0(names[taken], "_")
  tibble::as_tibble(stats::setNames(lapply(table, unname), names), .name_repair = make.unique)
}

# A figure that this result lacks is NA, so that the glances at one class always stack.
glance_row <- function(...) {
  tidy_table(lapply(list(...), function(figure) if (length(figure)) figure else NA))
}

# `added` is a matrix or data frame with a row for each row of `data`, which may be NULL.
augmented <- function(data, added, labels = row_names_of(added)) {
  if (!is.null(data) && NROW(data) != nrow(added)) {
    abort(sprintf("data has %d rows, but the result is of %d.", NROW(data), nrow(added)))
  }
  own <- row_names_of(data)
  if (!is.null(own) && !is.null(labels) && !identical(own, labels)) {
    abort("The row names of data are not those of the result, in their order.")
  }
  if (is.null(labels)) labels <- own
  if (inherits(data, "Matrix")) data <- as.matrix(data)
  given <- if (!is.null(data)) as.list(as.data.frame(data))
  new <- stats::setNames(as.list(as.data.frame(added)), paste0(".", colnames(added)))
  new <- c(if (!is.null(labels)) list(.rownames = labels), new)
  columns <- c(given[!names(given) %in% names(new)], new)
  tibble::as_tibble(columns[order(names(columns) != ".rownames")], .name_repair = make.unique)
}

has_columns <- function(data, columns) !is.null(columns) && all(columns %in% colnames(data))

# The rows that are augmented often have labels or outcomes beside the model's columns.
known_columns <- function(data, columns) {
  is_wider <- is.data.frame(data) && has_columns(data, columns) && ncol(data) > length(columns)
  if (is_wider) as.data.frame(data)[columns] else data
}
