# Made by tools/generate.py from the table of measures. Do not edit.

measure_names <- c(
  "linear_cka", "feature_corrected_cka", "cka", "hsic", "dot_product", "distance_correlation",
  "rsa", "rsm_difference", "procrustes", "orthogonal_procrustes", "angular_shape",
  "procrustes_size_and_shape", "aligned_cosine", "matched_correlation", "hard_correlation",
  "soft_correlation", "soft_matching", "soft_matching_distance", "permutation_procrustes",
  "svcca", "cca", "pwcca", "eigenspace_overlap", "gulp", "lin_reg", "linear_regression",
  "ridge_predictivity", "mutual_knn", "jaccard_knn", "rank_similarity", "second_order_cosine",
  "cknna", "information_imbalance", "rtd", "magnitude_difference", "concentricity_difference",
  "uniformity_difference"
)

#' @export
linear_cka <- function(mats, debiased = TRUE, ...) {
  options <- list(debiased = debiased, ...)
  pairwise("linear_cka", mats, options)
}

#' @export
feature_corrected_cka <- function(mats, ...) {
  options <- list(...)
  pairwise("feature_corrected_cka", mats, options)
}

#' @export
cka <- function(mats, kernel_type = NULL, estimator = NULL, ...) {
  options <- list(kernel_type = kernel_type, estimator = estimator, ...)
  pairwise("cka", mats, options)
}

#' @export
hsic <- function(mats, kernel_type = NULL, estimator = NULL, ...) {
  options <- list(kernel_type = kernel_type, estimator = estimator, ...)
  pairwise("hsic", mats, options)
}

#' @export
dot_product <- function(mats, ...) {
  options <- list(...)
  pairwise("dot_product", mats, options)
}

#' @export
distance_correlation <- function(mats, ...) {
  options <- list(...)
  pairwise("distance_correlation", mats, options)
}

#' @export
rsa <- function(mats, distance = "correlation", method = "spearman", partial = NULL, ...) {
  options <- list(distance = distance, method = method, partial = partial, ...)
  pairwise("rsa", mats, options)
}

#' @export
rsm_difference <- function(mats, norm = "fro", ...) {
  options <- list(norm = norm, ...)
  pairwise("rsm_difference", mats, options)
}

#' @export
procrustes <- function(mats, ...) {
  refuse_call_to_vegan("procrustes", mats, ...)
  options <- list(...)
  pairwise("procrustes", mats, options)
}

#' @export
orthogonal_procrustes <- function(mats, ...) {
  options <- list(...)
  pairwise("orthogonal_procrustes", mats, options)
}

#' @export
angular_shape <- function(mats, ...) {
  options <- list(...)
  pairwise("angular_shape", mats, options)
}

#' @export
procrustes_size_and_shape <- function(mats, ...) {
  options <- list(...)
  pairwise("procrustes_size_and_shape", mats, options)
}

#' @export
aligned_cosine <- function(mats, ...) {
  options <- list(...)
  pairwise("aligned_cosine", mats, options)
}

#' @export
matched_correlation <- function(mats, ...) {
  options <- list(...)
  pairwise("matched_correlation", mats, options)
}

#' @export
hard_correlation <- function(mats, ...) {
  options <- list(...)
  pairwise("hard_correlation", mats, options)
}

#' @export
soft_correlation <- function(mats, ...) {
  options <- list(...)
  pairwise("soft_correlation", mats, options)
}

#' @export
soft_matching <- function(mats, ...) {
  options <- list(...)
  pairwise("soft_matching", mats, options)
}

#' @export
soft_matching_distance <- function(mats, ...) {
  options <- list(...)
  pairwise("soft_matching_distance", mats, options)
}

#' @export
permutation_procrustes <- function(mats, ...) {
  options <- list(...)
  pairwise("permutation_procrustes", mats, options)
}

#' @export
svcca <- function(mats, summary_type = NULL, variance = 0.99, ...) {
  options <- list(summary_type = summary_type, variance = variance, ...)
  pairwise("svcca", mats, options)
}

#' @export
cca <- function(mats, summary_type = NULL, ...) {
  refuse_call_to_vegan("cca", mats, ...)
  options <- list(summary_type = summary_type, ...)
  pairwise("cca", mats, options)
}

#' @export
pwcca <- function(mats, one_sided = FALSE, ...) {
  options <- list(one_sided = one_sided, ...)
  pairwise("pwcca", mats, options)
}

#' @export
eigenspace_overlap <- function(mats, ...) {
  options <- list(...)
  pairwise("eigenspace_overlap", mats, options)
}

#' @export
gulp <- function(mats, penalty = 0.0, ...) {
  options <- list(penalty = penalty, ...)
  pairwise("gulp", mats, options)
}

#' @export
lin_reg <- function(mats, ...) {
  options <- list(...)
  pairwise("lin_reg", mats, options)
}

#' @export
linear_regression <- function(mats, ...) {
  options <- list(...)
  pairwise("linear_regression", mats, options)
}

#' @export
ridge_predictivity <- function(mats, penalties = NULL, folds = 5, ...) {
  options <- list(penalties = penalties, folds = folds, ...)
  pairwise("ridge_predictivity", mats, options)
}

#' @export
mutual_knn <- function(mats, k = 10, distance = "cosine", ...) {
  options <- list(k = k, distance = distance, ...)
  pairwise("mutual_knn", mats, options)
}

#' @export
jaccard_knn <- function(mats, k = 10, distance = "cosine", ...) {
  options <- list(k = k, distance = distance, ...)
  pairwise("jaccard_knn", mats, options)
}

#' @export
rank_similarity <- function(mats, k = 10, distance = "cosine", ...) {
  options <- list(k = k, distance = distance, ...)
  pairwise("rank_similarity", mats, options)
}

#' @export
second_order_cosine <- function(mats, k = 10, distance = "cosine", similarities = FALSE, ...) {
  options <- list(k = k, distance = distance, similarities = similarities, ...)
  pairwise("second_order_cosine", mats, options)
}

#' @export
cknna <- function(mats, k = 10, form = "published", distance = "cosine", ...) {
  options <- list(k = k, form = form, distance = distance, ...)
  pairwise("cknna", mats, options)
}

#' @export
information_imbalance <- function(mats, k = 1, distance = "euclidean", ...) {
  options <- list(k = k, distance = distance, ...)
  pairwise("information_imbalance", mats, options)
}

#' @export
rtd <- function(mats, ...) {
  options <- list(...)
  pairwise("rtd", mats, options)
}

#' @export
magnitude_difference <- function(mats, ...) {
  options <- list(...)
  pairwise("magnitude_difference", mats, options)
}

#' @export
concentricity_difference <- function(mats, ...) {
  options <- list(...)
  pairwise("concentricity_difference", mats, options)
}

#' @export
uniformity_difference <- function(mats, t = 2, sphere = FALSE, ...) {
  options <- list(t = t, sphere = sphere, ...)
  pairwise("uniformity_difference", mats, options)
}
