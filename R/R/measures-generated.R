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
linear_cka <- function(mats, debiased = TRUE, ..., other = NULL) {
  options <- list(debiased = debiased, ...)
  pairwise("linear_cka", mats, other, options)
}

#' @export
feature_corrected_cka <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("feature_corrected_cka", mats, other, options)
}

#' @export
cka <- function(mats, kernel_type = NULL, estimator = NULL, ..., other = NULL) {
  options <- list(kernel_type = kernel_type, estimator = estimator, ...)
  pairwise("cka", mats, other, options)
}

#' @export
hsic <- function(mats, kernel_type = NULL, estimator = NULL, ..., other = NULL) {
  options <- list(kernel_type = kernel_type, estimator = estimator, ...)
  pairwise("hsic", mats, other, options)
}

#' @export
dot_product <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("dot_product", mats, other, options)
}

#' @export
distance_correlation <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("distance_correlation", mats, other, options)
}

#' @export
rsa <- function(mats, distance = "correlation", method = "spearman", partial = NULL,
                ..., other = NULL) {
  options <- list(distance = distance, method = method, partial = partial, ...)
  pairwise("rsa", mats, other, options)
}

#' @export
rsm_difference <- function(mats, norm = "fro", ..., other = NULL) {
  options <- list(norm = norm, ...)
  pairwise("rsm_difference", mats, other, options)
}

#' @export
procrustes <- function(mats, ..., other = NULL) {
  refuse_call_to_vegan("procrustes", mats, ...)
  options <- list(...)
  pairwise("procrustes", mats, other, options)
}

#' @export
orthogonal_procrustes <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("orthogonal_procrustes", mats, other, options)
}

#' @export
angular_shape <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("angular_shape", mats, other, options)
}

#' @export
procrustes_size_and_shape <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("procrustes_size_and_shape", mats, other, options)
}

#' @export
aligned_cosine <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("aligned_cosine", mats, other, options)
}

#' @export
matched_correlation <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("matched_correlation", mats, other, options)
}

#' @export
hard_correlation <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("hard_correlation", mats, other, options)
}

#' @export
soft_correlation <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("soft_correlation", mats, other, options)
}

#' @export
soft_matching <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("soft_matching", mats, other, options)
}

#' @export
soft_matching_distance <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("soft_matching_distance", mats, other, options)
}

#' @export
permutation_procrustes <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("permutation_procrustes", mats, other, options)
}

#' @export
svcca <- function(mats, summary_type = NULL, variance = 0.99, ..., other = NULL) {
  options <- list(summary_type = summary_type, variance = variance, ...)
  pairwise("svcca", mats, other, options)
}

#' @export
cca <- function(mats, summary_type = NULL, ..., other = NULL) {
  refuse_call_to_vegan("cca", mats, ...)
  options <- list(summary_type = summary_type, ...)
  pairwise("cca", mats, other, options)
}

#' @export
pwcca <- function(mats, one_sided = FALSE, ..., other = NULL) {
  options <- list(one_sided = one_sided, ...)
  pairwise("pwcca", mats, other, options)
}

#' @export
eigenspace_overlap <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("eigenspace_overlap", mats, other, options)
}

#' @export
gulp <- function(mats, penalty = 0.0, ..., other = NULL) {
  options <- list(penalty = penalty, ...)
  pairwise("gulp", mats, other, options)
}

#' @export
lin_reg <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("lin_reg", mats, other, options)
}

#' @export
linear_regression <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("linear_regression", mats, other, options)
}

#' @export
ridge_predictivity <- function(mats, penalties = NULL, folds = 5, series = NULL, ...,
                               other = NULL) {
  options <- list(penalties = penalties, folds = folds, series = series, ...)
  pairwise("ridge_predictivity", mats, other, options)
}

#' @export
mutual_knn <- function(mats, k = 10, distance = "cosine", ..., other = NULL) {
  options <- list(k = k, distance = distance, ...)
  pairwise("mutual_knn", mats, other, options)
}

#' @export
jaccard_knn <- function(mats, k = 10, distance = "cosine", ..., other = NULL) {
  options <- list(k = k, distance = distance, ...)
  pairwise("jaccard_knn", mats, other, options)
}

#' @export
rank_similarity <- function(mats, k = 10, distance = "cosine", ..., other = NULL) {
  options <- list(k = k, distance = distance, ...)
  pairwise("rank_similarity", mats, other, options)
}

#' @export
second_order_cosine <- function(mats, k = 10, distance = "cosine",
                                similarities = FALSE, ..., other = NULL) {
  options <- list(k = k, distance = distance, similarities = similarities, ...)
  pairwise("second_order_cosine", mats, other, options)
}

#' @export
cknna <- function(mats, k = 10, form = "published", distance = "cosine", ...,
                  other = NULL) {
  options <- list(k = k, form = form, distance = distance, ...)
  pairwise("cknna", mats, other, options)
}

#' @export
information_imbalance <- function(mats, k = 1, distance = "euclidean", ...,
                                  other = NULL) {
  options <- list(k = k, distance = distance, ...)
  pairwise("information_imbalance", mats, other, options)
}

#' @export
rtd <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("rtd", mats, other, options)
}

#' @export
magnitude_difference <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("magnitude_difference", mats, other, options)
}

#' @export
concentricity_difference <- function(mats, ..., other = NULL) {
  options <- list(...)
  pairwise("concentricity_difference", mats, other, options)
}

#' @export
uniformity_difference <- function(mats, t = 2, sphere = FALSE, ..., other = NULL) {
  options <- list(t = t, sphere = sphere, ...)
  pairwise("uniformity_difference", mats, other, options)
}
