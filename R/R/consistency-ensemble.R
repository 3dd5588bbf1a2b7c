#' Fit a model several times, and measure whether it learns the same thing
#'
#' Fits `estimator` once for each seed, aligns the runs, and scores them as [consistency()] does.
#' `stability()` is the Icasso index of each component: the components of all runs are clustered on
#' 1 - |r| by average linkage, and a cluster's index is its mean |r| inside minus its mean |r| with
#' the rest. For a clustering it is each cluster's best Jaccard overlap with a cluster of another
#' run, averaged over those runs.
#'
#' @section Estimators:
#' * A model from [ica()]. The runs take its options, and every result follows the order and the
#'   signs of its components, so you can tell which of them to trust before saving it.
#' * The function [ica()] itself, with its options in `...`.
#' * A scikit-learn transformer, clusterer or pipeline from reticulate, with any parameters in
#'   `...`.
#' * An R function of the data, such as [prcomp()], [kmeans()] or [factanal()], with further
#'   arguments in `...`. R's generator is set to the run's seed for the call, and restored after it.
#'   The seed also goes to an argument named `seed`, or else to the second argument of a function of
#'   your own, if that would have no value.
#'
#' The function returns a model of those three, one with a `predict()` method, a function that
#' embeds rows, or the embedding or the labels themselves. The last cannot be applied to `newdata`,
#' and only labels can then be resampled: the function is called again with each drawn row once,
#' and two runs are compared on the rows that both drew. A run counts as unconverged if it warns
#' about convergence, or its model has `converged = FALSE`.
#'
#' @param x The data, with one sample in each row. For `print()` and `plot()`, see [consistency()].
#' @param estimator See Estimators.
#' @param ... Options of the estimator. The methods take none.
#' @inheritParams consistency
#' @param random_states A count, for the seeds 0, 1, ..., or several seeds.
#' @param resample `"bootstrap"` fits each run on rows drawn with replacement: singly, in stretches
#'   of a recording, or by whole `clusters`. All runs still embed the same rows.
#' @param reseed `FALSE` leaves the estimator's own `random_state` alone, so that the deterministic
#'   [ica()] itself is measured. An R function then gets the first seed in every run.
#' @param reference_selection The run to align to: `"max_score"` for the one that the others predict
#'   best, `"min_score"`, or its number.
#' @param y Labels for a scikit-learn estimator's `fit`.
#' @param held_out Other rows to score on, in place of `x`.
#' @param n_jobs How many fits run at once; -1 for all cores. It never changes the result. R
#'   functions run in forked processes, so on Windows one at a time.
#' @param memory A folder in which to cache each fit. Use only one that you trust: reading its
#'   entries can run code.
#' @param object A result of `consistency_ensemble()`. Without `newdata`, `stability()` takes one of
#'   [consistency()] too.
#' @param newdata Other rows. Without them, the result is for the rows that were scored.
#' @param components Another model's components on `newdata`. The result then has a value for each
#'   of those: the index of the cluster that it matches, and at most its own mean |r| with that
#'   cluster. For a clustering, another model's labels.
#' @return A result as from [consistency()], with `converged`, `n_unconverged`, `seeds` and, if `x`
#'   is numbers, `baseline`: the score of random projections of `x`. `stretches` says whether a
#'   bootstrap drew stretches of rows.
#'   It survives [saveRDS()]: it is plain data, but for your own functions and pickles of
#'   any scikit-learn objects, which need the same version to open. `predict()` gives the mean of
#'   the aligned runs, `summary()` the scores on other rows, and `stability()` a named vector.
#' @references Himberg, Hyvarinen and Esposito (2004), Validating the independent components of
#'   neuroimaging time series via clustering and visualization. NeuroImage.
#'
#'   Hennig (2007), Cluster-wise assessment of cluster stability.
#' @seealso [consistency_curve()], for choosing the number of components.
#' @examples
#' set.seed(1)
#' x <- cbind(runif(1000), rexp(1000), sign(rnorm(1000))) %*% matrix(rnorm(9), 3)
#' model <- ica(x, 3)
#' runs <- consistency_ensemble(
#'   x, model,
#'   indeterminacy = "permutation", resample = "bootstrap", reseed = FALSE
#' )
#' runs
#' stability(runs)
#' predict(runs, x[1:2, ])
#'
#' plot(consistency_ensemble(USArrests, prcomp, scale. = TRUE, rank. = 2, resample = "bootstrap"))
#' consistency_ensemble(scale(USArrests), kmeans, centers = 4, nstart = 5, resample = "bootstrap")
#' @export
consistency_ensemble <- function(x, estimator, ..., indeterminacy = NULL, random_states = 5,
                                 resample = NULL, series = NULL, clusters = NULL, reseed = TRUE,
                                 reference_selection = "max_score", y = NULL, held_out = NULL,
                                 n_jobs = NULL, memory = NULL) {
  settings <- list(...)
  if (length(settings) && !rlang::is_named(settings)) {
    abort("Name every argument after x and estimator, as in indeterminacy = \"permutation\".")
  }
  plan <- list(
    random_states = random_states, resample = resample, reseed = reseed, n_jobs = n_jobs,
    memory = memory, indeterminacy = indeterminacy, reference = reference_selection,
    varied = as.list(names(settings)), series = series, clusters = send_groups(clusters)
  )
  runs <- fit_runs(estimator, settings, x, y, plan)
  tell_of_runs(runs, paste("run", seq_along(runs$converged)))
  embeddings <- embed_runs(runs, x, fitted = TRUE)
  if (has_own_components(estimator, settings, embeddings)) runs$model <- without_rows(estimator)
  if (is.null(indeterminacy)) plan["indeterminacy"] <- list(runs[["indeterminacy"]])
  runs$maps <- call_python(
    "consistency.align",
    embeddings = embeddings, components = model_components(runs, x), data = send_numbers(x),
    options = plan
  )
  result <- if (is.null(held_out)) report_runs(runs, x, embeddings) else report_runs(runs, held_out)
  result$seeds <- runs$random_states
  result$runs <- runs
  class(result) <- c("repcheck_ensemble", class(result))
  result
}

# Whether the runs estimate the components of this very model.
has_own_components <- function(estimator, settings, embeddings) {
  widths <- vapply(embeddings, function(sent) NCOL(sent$values), integer(1))
  inherits(estimator, "repcheck_ica") && !length(settings) &&
    all(widths == nrow(estimator$components))
}

# consistency_curve() takes over, to tell of the runs of all its ensembles at once.
tell_of_runs <- function(runs, names) {
  withRestarts(
    {
      signalCondition(structure(class = c("repcheck_runs", "condition"), list(runs = runs)))
      call_python(
        "consistency.tell",
        names = send_vector(names), converged = send_vector(runs$converged),
        warnings = lapply(runs$warnings, as.list)
      )
    },
    repcheck_told = function() NULL
  )
}

model_components <- function(runs, x) {
  if (!is.null(runs[["model"]])) send_matrix(stats::predict(runs[["model"]], x))
}

# Only a report needs the yardsticks, which hold many small maps.
bare_maps <- function(runs) runs$maps[c("alignment", "order")]

report_runs <- function(runs, x, embeddings = embed_runs(runs, x)) {
  fields <- call_python(
    "consistency.report",
    maps = runs$maps, embeddings = embeddings, components = model_components(runs, x),
    converged = send_vector(runs$converged), data = send_numbers(x)
  )
  new_consistency(fields, x)
}

#' @rdname consistency_ensemble
#' @export
stability <- function(object, newdata, components = NULL) {
  if (!inherits(object, if (missing(newdata)) "repcheck_consistency" else "repcheck_ensemble")) {
    abort(
      paste0("object must come from consistency_ensemble(), not be a ", class(object)[1], "."),
      type_error
    )
  }
  if (missing(newdata)) {
    if (!is.null(components)) abort("With components, also pass the rows they are of, as newdata.")
    return(object$stability)
  }
  runs <- object$runs
  given <- if (is.null(components)) model_components(runs, newdata) else send_run(components)
  indices <- call_python(
    "consistency.stability",
    maps = bare_maps(runs), embeddings = embed_runs(runs, newdata), components = given
  )
  names <- if (is.null(components)) object$components else colnames(components)
  stats::setNames(indices$values, if (is.null(indices$clusters)) names else indices$clusters)
}

#' @rdname consistency_ensemble
#' @export
predict.repcheck_ensemble <- function(object, newdata, ...) {
  refuse_other_arguments("object and newdata", ...)
  if (missing(newdata)) {
    return(object$consensus)
  }
  consensus <- call_python(
    "consistency.consensus",
    maps = bare_maps(object$runs), embeddings = embed_runs(object$runs, newdata)
  )
  named_consensus(consensus, newdata, object$components)
}

#' @rdname consistency_ensemble
#' @export
summary.repcheck_ensemble <- function(object, newdata, ...) {
  refuse_other_arguments("object and newdata", ...)
  if (!missing(newdata)) {
    return(report_runs(object$runs, newdata))
  }
  object[c("runs", "seeds")] <- NULL
  structure(object, class = "repcheck_consistency")
}
