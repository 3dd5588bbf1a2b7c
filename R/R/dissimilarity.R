#' How unlike each pair of rows, or of conditions, is
#'
#' @param x A matrix or data frame, such as trials by voxels, or sites by species.
#' @param distance `"correlation"`, `"cosine"`, `"euclidean"`, `"sqeuclidean"`,
#'   `"manhattan"` or `"cityblock"`, `"bray"` or `"braycurtis"`,
#'   `"canberra"`, `"chebyshev"`, `"hamming"`, `"jensenshannon"`, `"mahalanobis"`,
#'   `"minkowski"` or `"seuclidean"`. Unlike [stats::dist()], `"canberra"` does not rescale for
#'   columns in which both rows are 0. `"dice"`, `"jaccard"`, `"rogerstanimoto"`, `"russellrao"`,
#'   `"sokalsneath"` and `"yule"` ask which values are not 0. `"crossnobis"` gives squared distances
#'   per column, from the products of each run's differences with those of the other runs. Noise
#'   does not inflate them, so some may be negative.
#' @param ... `p` of `"minkowski"`, the variances `V` of `"seuclidean"`, or the inverse covariance
#'   `VI` of `"mahalanobis"`.
#' @param conditions Optionally one label for each row. The rows of each condition are averaged.
#'   Conditions come in the order of a factor's levels, or else sorted as in the C locale.
#' @param runs For `"crossnobis"`, one label for each row: parts of the data whose noise is
#'   independent.
#' @param precision For `"crossnobis"`, optionally the inverse of the noise's covariance, or
#'   `"shrinkage"` to estimate it from the residuals, shrunk towards its diagonal. Each run gets the
#'   estimate from the other runs, which keeps the distances unbiased.
#' @return A [stats::dist] object.
#' @seealso [rsa()], [evaluate_models()]
#' @examples
#' dissimilarity(iris[1:4], "euclidean", conditions = iris$Species)
#' dissimilarity(
#'   iris[1:4], "crossnobis",
#'   conditions = iris$Species, runs = rep(1:5, 30), precision = "shrinkage"
#' )
#' @export
dissimilarity <- function(x, distance = "correlation", ..., conditions = NULL, runs = NULL,
                          precision = NULL) {
  if (...length() && !rlang::is_named(list(...))) {
    abort("Name every argument after x and distance, as in conditions = trials$stimulus.")
  }
  if (!is.null(precision) && !is.character(precision)) precision <- send_matrix(precision)
  found <- call_python(
    "similarity.dissimilarities",
    x = send_matrix(x), distance = distance, conditions = send_factor(conditions),
    runs = send_factor(runs), precision = precision, ...
  )
  new_dist(found, distance)
}

new_dist <- function(found, method = NULL) {
  structure(
    c(found$values),
    Size = found$size, Labels = unlist(found$labels), Diag = FALSE, Upper = FALSE,
    method = method, class = "dist"
  )
}

send_factor <- function(labels) {
  if (is.data.frame(labels) && length(labels) == 1) labels <- labels[[1]]
  if (is.logical(labels)) labels <- as.factor(labels)
  if (!is.null(labels)) {
    list(values = unname(send_matrix_labels(labels)), levels = send_vector(levels(labels)))
  }
}
