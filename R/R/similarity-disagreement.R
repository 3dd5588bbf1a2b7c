#' Which samples do two representations disagree on?
#'
#' @param x,y Matrices, data frames, vectors or `dist` objects with the same samples in their rows.
#' @param measure `"linear_cka"`, `"cka"`, `"distance_correlation"`, `"rsa"`, `"procrustes"`,
#'   `"aligned_cosine"`, `"mutual_knn"`, `"jaccard_knn"`, `"rank_similarity"` or
#'   `"second_order_cosine"`.
#' @param ... Named options of the measure.
#' @inheritParams similarity
#' @return Each row's share of 1 - score, named by the rows. Shares are never negative. It is a
#'   numeric vector of class `repcheck_disagreement`, whose `summary()` lists the ten largest, and
#'   whose `plot()` draws the thirty largest. `c()` gives the plain numbers.
#' @examples
#' shares <- sample_disagreement(scale(mtcars[1:6]), scale(mtcars[7:11]))
#' summary(shares)
#' @export
sample_disagreement <- function(x, y, measure = "linear_cka", ..., standardize = FALSE,
                                drop_top = 0) {
  if (...length() && !rlang::is_named(list(...))) abort("Name every option of the measure.")
  if (is.function(measure) && is.null(measure <- own_measure_name(measure))) {
    abort("A function of your own is no sum over rows, so it has no shares.")
  }
  shares <- call_python(
    "similarity.disagreement",
    x = send_matrix(x), y = send_matrix(y), options = send_options(list(...)),
    measure = measure, standardize = standardize, drop_top = drop_top
  )
  structure(c(shares), names = row_names_of(x, y), class = c("repcheck_disagreement", "numeric"))
}

#' @export
print.repcheck_disagreement <- function(x, ...) {
  print(c(x), ...)
  invisible(x)
}

# data.frame() asks with `optional`, and wants one column.
#' @export
as.data.frame.repcheck_disagreement <- function(x, row.names = NULL, # nolint: object_name_linter.
                                                optional = FALSE, ...) {
  if (optional) {
    return(as.data.frame(c(x), optional = TRUE))
  }
  data.frame(row = if (is.null(names(x))) seq_along(x) else names(x), disagreement = as.vector(x))
}

most_disputed <- function(x, count = 10) {
  utils::head(as.data.frame(x)[order(-c(x)), ], count)
}

#' @export
summary.repcheck_disagreement <- function(object, ...) `rownames<-`(most_disputed(object), NULL)

#' @export
plot.repcheck_disagreement <- function(x, ...) {
  rows <- most_disputed(x, length(x))
  ranked_bars(rows$row, rows$disagreement, "rows") +
    ggplot2::labs(x = "share of 1 - score") +
    ggplot2::theme_minimal()
}
