#' Do two dictionaries find the same features?
#'
#' Pairs the columns of `a` with those of `b`, such as the codes of two sparse autoencoders, by the
#' absolute value of their Pearson correlation over the rows. Constant columns, such as dead
#' features, take no part. The others are live.
#'
#' @param a,b Matrices, sparse matrices or data frames: the codes of the same samples, with one
#'   feature in each column. Their widths may differ.
#' @param one_to_one Use each feature at most once, for the greatest sum of |r|. With `FALSE`, each
#'   feature of `a` takes its best partner.
#' @param threshold The |r| from which a feature counts as matched.
#' @param series Whether to shift the rows in a circle, which keeps neighbours together, in place of
#'   a shuffle. With `NULL`, they are shifted unless they are independent or only sorted by class.
#' @param clusters Optionally one label for each row. Rows that belong together, such as the tokens
#'   of a document, are shuffled together.
#' @param random_state The seed for the shuffle of the rows. `NULL` draws one from R's generator.
#' @param x A result of `match_features()`.
#' @param ... Not used.
#' @return A list of class `repcheck_feature_match`:
#'   * `share`: of the live features of `a`, those whose |r| with their partner reaches `threshold`.
#'   * `shuffled_share`: the same after the rows of `b` were shuffled, and all were matched anew.
#'   * `features`, `partners`: the live columns of `a`, and each one's column of `b`. One to one, a
#'     feature that is left over has `NA`, and counts as unmatched.
#'   * `correlations`, `shuffled_correlations`: each feature's r with its partner, with its sign.
#'   * `n_live`, `n_features`: how many features of `a` and of `b` are live, and how many there are.
#'
#'   `as.data.frame()` lists `feature`, `partner` and `correlation`, by column names where there are
#'   any. `plot()` returns a ggplot of both histograms.
#' @seealso [consistency()], for more runs of equal width.
#' @examples
#' set.seed(1)
#' codes <- matrix(rexp(2500)^4, 500)
#' found <- match_features(codes[, 1:4], 2 * codes[, c(5, 3, 2, 1)])
#' found
#' plot(found)
#' @export
match_features <- function(a, b, one_to_one = TRUE, threshold = 0.7, series = NULL,
                           clusters = NULL, random_state = 0) {
  fields <- call_python(
    "consistency.of_features",
    a = send_matrix(a), b = send_matrix(b), one_to_one = one_to_one, threshold = threshold,
    series = series, clusters = send_groups(clusters), random_state = send_seed(random_state)
  )
  fields$partners[fields$partners == 0] <- NA
  structure(fields, class = "repcheck_feature_match")
}

#' @rdname match_features
#' @export
as.data.frame.repcheck_feature_match <- function(x, ...) {
  named <- function(places, names) if (is.null(names)) places else names[places]
  data.frame(
    feature = named(x$features, x$columns$a), partner = named(x$partners, x$columns$b),
    correlation = x$correlations
  )
}

#' @rdname match_features
#' @export
print.repcheck_feature_match <- function(x, ...) {
  cat(x$heading, "", sep = "\n")
  print_decimals(as.data.frame(x), "correlation", most = 10)
  invisible(x)
}

#' @rdname match_features
#' @export
plot.repcheck_feature_match <- function(x, ...) {
  sets <- list(`real rows` = abs(x$correlations), `shuffled rows` = abs(x$shuffled_correlations))
  histograms(sets, consistency_colours[c("score", "shuffled")]) +
    ggplot2::geom_vline(xintercept = x$threshold, linetype = "dashed") +
    ggplot2::labs(
      title = sprintf("%.1f%% of features match", 100 * x$share),
      subtitle = sprintf(
        "%.1f%% if the rows are %s", 100 * x$shuffled_share, if (x$series) "shifted" else "shuffled"
      ),
      x = "|r| with the partner", y = "features"
    )
}
