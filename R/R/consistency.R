#' Consistency of runs made elsewhere
#'
#' How well runs of a model agree, up to a class of maps. A pair's score is the R^2 of predicting
#' one run from another, averaged evenly over the columns that are not constant. For cluster labels
#' it is the adjusted Rand index. The overall score is the mean over ordered pairs of different
#' runs.
#'
#' @param embeddings A list of M matrices or data frames, or of M vectors of cluster labels, one for
#'   each run, with the same samples in their rows.
#' @param indeterminacy The maps up to which two runs count as the same: `"identity"`,
#'   `"permutation"` (order and sign), `"scaled_permutation"` (and scale), `"orthogonal"`,
#'   `"linear"` (no intercept), `"affine"`, `"labels"`, or a scikit-learn regressor from reticulate.
#'   `NULL` is `"linear"`, or `"labels"` for clusterings: repeated text, levels or whole numbers.
#'   For an ensemble of [ica()] it is `"permutation"`. Beside labels from 0, the label -1 is noise
#'   and no cluster, so subtract 1 from labels that mark noise by 0.
#' @param held_out The same runs on other samples. The maps are fitted on `embeddings`, and the
#'   scores and the consensus are of these. It is required when the runs have so many columns that
#'   a map fits any data exactly.
#' @param series Whether `chance`, and any bootstrap, allow for likeness between neighbouring rows.
#'   With `NULL` they do, unless the rows are independent or only sorted by class.
#' @param clusters Optionally one label for each fitted row, for rows that belong together, such as
#'   those of one subject. `chance`, and any bootstrap, take whole clusters as their units.
#' @param x A result of `consistency()` or [consistency_ensemble()].
#' @param kind `"components"` for the score of each component, or `"runs"` for all pairs.
#' @param ... Not used.
#' @return A list of class `repcheck_consistency`:
#'   * `score`: the mean over pairs.
#'   * `scores`: M x M, for predicting the column's run from the row's run.
#'   * `reference_id`: the run that the others predict best, unless more of it is constant.
#'   * `component_scores`: for each column or cluster of the reference, its mean score from the
#'     other runs. `NaN` for a constant column.
#'   * `stability`: each component's Icasso index, or each cluster's mean best Jaccard overlap.
#'   * `consensus`: the mean of the runs, aligned to the reference. For labels, their vote.
#'   * `chance`: about what unrelated runs would score on these rows.
#'   * `n_seen`: how many of these rows were among the fitted ones.
#'   * `interleaved`: whether they lie between the fitted rows of a series, and count as seen.
#'   * `n_constant`: how many columns of each run are constant.
#'   * `identical`: whether all runs are the same before any map.
#'
#'   `plot()` returns a ggplot.
#' @seealso [consistency_ensemble()], which makes the runs too.
#' @examples
#' scaled <- scale(USArrests)
#' runs <- list(
#'   first_half = predict(prcomp(scaled[1:25, ]), scaled),
#'   second_half = predict(prcomp(scaled[26:50, ]), scaled)
#' )
#' result <- consistency(runs, "permutation")
#' result
#' plot(result)
#'
#' consistency(lapply(1:3, function(run) kmeans(scaled, 4)$cluster))
#' @export
consistency <- function(embeddings, indeterminacy = NULL, held_out = NULL, series = NULL,
                        clusters = NULL) {
  fields <- call_python(
    "consistency.of_embeddings",
    embeddings = send_runs(embeddings), indeterminacy = indeterminacy,
    held_out = if (!is.null(held_out)) send_runs(held_out),
    series = series, clusters = send_groups(clusters)
  )
  new_consistency(fields, if (is.null(held_out)) embeddings[[1]] else held_out[[1]])
}

is_text_run <- function(run) {
  if (is.data.frame(run) && ncol(run) == 1) run <- run[[1]]
  NCOL(run) == 1 && (is.factor(run) || is.character(run))
}

# A matrix, or cluster labels. Text crosses as the codes of its levels.
send_run <- function(run) {
  if (!is_text_run(run)) {
    return(send_matrix(run))
  }
  labels <- factor(if (is.data.frame(run)) run[[1]] else run)
  codes <- sent_table(as_doubles(as.integer(labels)), row_labels = row_names_of(run))
  c(codes, list(levels = send_vector(levels(labels))))
}

send_runs <- function(runs) {
  sent <- send_matrices(runs)
  for (place in seq_along(sent$items)) {
    if (is_text_run(runs[[place]])) sent$items[[place]] <- send_run(runs[[place]])
  }
  sent
}

# A matrix, or for cluster labels a vector.
named_consensus <- function(consensus, rows, components) {
  row_names <- if (NROW(rows) == NROW(consensus)) row_names_of(rows)
  if (is.matrix(consensus)) {
    return(`dimnames<-`(consensus, list(row_names, components)))
  }
  stats::setNames(consensus, row_names)
}

new_consistency <- function(fields, rows) {
  fields <- Filter(Negate(is.null), fields)
  dimnames(fields$scores) <- list(fields$labels, fields$labels)
  fields$consensus <- named_consensus(fields$consensus, rows, fields$components)
  names(fields$n_constant) <- fields$labels
  for (field in intersect(c("component_scores", "stability"), names(fields))) {
    names(fields[[field]]) <- fields$components
  }
  structure(fields, class = "repcheck_consistency")
}

#' @rdname consistency
#' @export
as.data.frame.repcheck_consistency <- function(x, ...) {
  table <- data.frame(component = x$components, score = unname(x$component_scores))
  table$stability <- unname(x[["stability"]])
  table
}

#' @rdname consistency
#' @export
print.repcheck_consistency <- function(x, ...) {
  cat(x$heading, "", sep = "\n")
  print_decimals(as.data.frame(x), c("score", "stability"))
  invisible(x)
}

print_decimals <- function(table, columns, most = 40) {
  columns <- intersect(columns, names(table))
  table[columns] <- lapply(table[columns], sprintf, fmt = "%.4f")
  print(utils::head(table, most), row.names = FALSE)
  if (nrow(table) > most) cat("and", nrow(table) - most, "more: see as.data.frame()\n")
}
