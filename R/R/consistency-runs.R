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
        "data, but its class is ", class(estimator)[1], "."
      ),
      type_error
    )
  }
  fit_in_r(estimator, settings, x, plan)
}

fit_ica_runs <- function(options, x, plan) {
  known <- setdiff(names(formals(ica)), c("x", "..."))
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
  runs$models <- if (!is.null(runs[["models"]])) lapply(runs$models, python_embedding)
  Filter(Negate(is.null), runs)
}

is_text_vector <- function(x) is.character(x) && is.null(dim(x))

# A pipeline may take text, or a data frame with factors.
send_data <- function(x) {
  if (is_text_vector(x)) {
    return(send_vector(x))
  }
  if (is.data.frame(x) && !all(vapply(x, holds_numbers, logical(1)))) {
    # Integer and logical NA would arrive as numbers.
    x[] <- lapply(x, function(column) if (holds_numbers(column)) as.double(column) else column)
    return(as.data.frame(x))
  }
  send_rows(x)
}

# What the bootstrap, the baseline and the check for fitted rows can use of any data.
send_numbers <- function(x) {
  numbers <- if (is.data.frame(x)) Filter(holds_numbers, x) else x
  has_some <- length(numbers) > 0 && length(dim(numbers)) <= 2 &&
    (is.data.frame(x) || inherits(x, "Matrix") || holds_numbers(x) && !inherits(x, "dist"))
  list(
    n_rows = NROW(x), columns = if (has_some) send_matrix(numbers),
    is_whole = NCOL(numbers) == NCOL(x), text = if (is_text_vector(x)) send_vector(x)
  )
}

python_embedding <- function(run) {
  if (is.null(run[["labels"]])) `colnames<-`(run$values, run$columns) else run$labels
}

embed_runs <- function(runs, x, fitted = FALSE) {
  if (!is.null(runs[["ica"]])) {
    return(lapply(runs$ica, function(model) send_matrix(stats::predict(model, x))))
  }
  if (!is.null(runs[["estimators"]])) {
    embeddings <- call_python(
      "consistency.embed",
      estimators = runs$estimators, method = runs[["method"]], x = send_data(x)
    )
    return(lapply(lapply(embeddings, python_embedding), send_run))
  }
  seeds <- if (is.null(runs[["seeds"]])) runs$random_states else runs$seeds
  keeping_generator(Map(function(model, seed) {
    set.seed(seed)
    send_run(apply_model(model, x, fitted))
  }, runs$models, seeds))
}
