# Made by tools/generate.py from the table of measures. Do not edit.

measure_names <- c(
  "linear_cka", "cka", "hsic", "distance_correlation", "rsa", "procrustes", "matched_correlation",
  "svcca", "cca", "pwcca", "lin_reg", "mutual_knn", "jaccard_knn", "second_order_cosine",
  "dot_product"
)

#' @export
linear_cka <- function(mats, debiased = TRUE, ...) {
  pairwise("linear_cka", mats, list(debiased = debiased, ...))
}

#' @export
cka <- function(mats, kernel_type = NULL, estimator = NULL, ...) {
  pairwise("cka", mats, list(kernel_type = kernel_type, estimator = estimator, ...))
}

#' @export
hsic <- function(mats, kernel_type = NULL, estimator = NULL, ...) {
  pairwise("hsic", mats, list(kernel_type = kernel_type, estimator = estimator, ...))
}

#' @export
distance_correlation <- function(mats, ...) {
  pairwise("distance_correlation", mats, list(...))
}

#' @export
rsa <- function(mats, distance = "correlation", method = "spearman", ...) {
  pairwise("rsa", mats, list(distance = distance, method = method, ...))
}

#' @export
procrustes <- function(mats, ...) {
  pairwise("procrustes", mats, list(...))
}

#' @export
matched_correlation <- function(mats, ...) {
  pairwise("matched_correlation", mats, list(...))
}

#' @export
svcca <- function(mats, summary_type = NULL, variance = 0.99, ...) {
  pairwise("svcca", mats, list(summary_type = summary_type, variance = variance, ...))
}

#' @export
cca <- function(mats, summary_type = NULL, ...) {
  pairwise("cca", mats, list(summary_type = summary_type, ...))
}

#' @export
pwcca <- function(mats, ...) {
  pairwise("pwcca", mats, list(...))
}

#' @export
lin_reg <- function(mats, ...) {
  pairwise("lin_reg", mats, list(...))
}

#' @export
mutual_knn <- function(mats, k = 10, ...) {
  pairwise("mutual_knn", mats, list(k = k, ...))
}

#' @export
jaccard_knn <- function(mats, k = 10, ...) {
  pairwise("jaccard_knn", mats, list(k = k, ...))
}

#' @export
second_order_cosine <- function(mats, k = 10, ...) {
  pairwise("second_order_cosine", mats, list(k = k, ...))
}

#' @export
dot_product <- function(mats, ...) {
  pairwise("dot_product", mats, list(...))
}
