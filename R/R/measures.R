# A list of matrices or an accumulator, for Python's source().
send_source <- function(mats) {
  if (is_accumulator(mats)) list(accumulator = mats$state) else send_matrices(mats)
}

pairwise <- function(measure, mats, other, options) {
  if (length(options) && !rlang::is_named(options)) {
    abort(paste0(measure, "() has too many arguments. Pass the matrices as one list(x, y)."))
  }
  scores <- call_python(
    "measures.pairwise",
    measure = measure, mats = send_source(mats), other = if (!is.null(other)) send_source(other),
    options = send_options(options)
  )
  labels <- if (is_accumulator(mats)) mats$names else names(mats)
  labels <- list(labels, if (is.null(other)) labels else names(other))
  if (length(unlist(labels))) dimnames(scores) <- labels
  scores
}

#' The measures, and the choices of their options
#'
#' `list_measures()` has a row for each `measure`: what it `compares`; whether it ignores a `shift`,
#' `scale`, `rotation`, `invertible_map` or `column_order`; whether it `streams`, is `symmetric`, is
#' `bounded` by 1, `has_chance` and takes `dissimilarities`; which scores are `alike`, `"higher"` or
#' `"lower"`; and its `options`. The other two give the choices of `kernel_type` and `estimator` in
#' [cka()] and [hsic()].
#'
#' @return A data frame, or a character vector.
#' @examples
#' list_measures()
#' repsim_kernels()
#' repsim_hsic()
#' @export
list_measures <- function() list2DF(call_python("measures.list_measures"))

#' @rdname list_measures
#' @export
repsim_kernels <- function() call_python("measures.repsim_kernels")

#' @rdname list_measures
#' @export
repsim_hsic <- function() call_python("measures.repsim_hsic")
