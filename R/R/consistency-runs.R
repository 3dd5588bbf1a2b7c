# Fitting and applying the runs of an ensemble: Python's estimators there, R's functions here.

fit_runs <- function(estimator, settings, x, y, plan) {
  if (inherits(estimator, "python.builtin.object")) {
    return(fit_in_python(estimator, settings, x, y, plan))
  }
  if (!is.null(y)) abort("y is for scikit-learn estimators. Keep labels in a column of x.")
  if (inherits(estimator, "repcheck_ica")) {
    options <- estimator$options
    options[names(settings)] <- settings
    return(fit_ica_runs(options, x, plan))
  }
  if (identical(estimator, ica)) {
    return(fit_ica_runs(settings, x, plan))
  }
  if (!is.function(estimator)) {
    abort(
      paste0(
        "estimator must be ica, a model from ica(), a scikit-learn object or a function of the ",
        "data and a seed, but its class is ", class(estimator)[1], "."
      ),
      type_error
    )
  }
  fit_in_r(estimator, settings, x, plan)
}

fit_ica_runs <- function(options, x, plan) {
  known <- names(formals(ica))[-1]
  unknown <- setdiff(names(options), known)
  if (length(unknown)) {
    abort(paste0("ica() has no option ", unknown[1], ". Its options are ", toString(known), "."))
  }
  call_python("consistency.check_numbers", x = send_matrix(x))
  fit_in_python(NULL, options, x, NULL, plan)
}

fit_in_python <- function(estimator, settings, x, y, plan) {
  runs <- call_python(
    "consistency.fit_estimator",
    estimator = estimator, settings = settings, x = send_data(x),
    y = send_vector(if (is.factor(y)) as.character(y) else y),
    options = plan
  )
  if (!is.null(runs[["ica"]])) runs$ica <- lapply(runs$ica, new_ica)
  Filter(Negate(is.null), runs)
}

# A pipeline may take text, or a data frame with factors.
send_data <- function(x) {
  if (is.character(x) && is.null(dim(x))) {
    return(send_vector(x))
  }
  if (is.data.frame(x) && !all(vapply(x, holds_numbers, logical(1)))) {
    # Integer and logical NA would arrive as numbers.
    x[] <- lapply(x, function(column) if (holds_numbers(column)) as.double(column) else column)
    return(as.data.frame(x))
  }
  send_rows(x)
}

embed_runs <- function(runs, x, fitted = FALSE) {
  if (!is.null(runs[["ica"]])) {
    return(lapply(runs$ica, function(model) send_matrix(stats::predict(model, x))))
  }
  if (!is.null(runs[["estimators"]])) {
    embeddings <- call_python("consistency.embed", estimators = runs$estimators, x = send_data(x))
    return(lapply(embeddings, function(one) sent_table(one$values, one$columns)))
  }
  keeping_generator(Map(function(model, seed) {
    set.seed(seed)
    send_matrix(apply_model(model, x, fitted))
  }, runs$models, runs$seeds))
}
