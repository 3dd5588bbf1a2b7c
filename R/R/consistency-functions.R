# Estimators that are R functions of the data and a seed.

is_embedding <- function(model) {
  is.data.frame(model) || inherits(model, "Matrix") || is.atomic(model)
}

apply_model <- function(model, x, fitted) {
  if (!is_embedding(model)) {
    return(if (is.function(model)) model(x) else stats::predict(model, x))
  }
  if (!fitted) refuse_fixed_embedding()
  model
}

refuse_fixed_embedding <- function() {
  abort(paste(
    "The estimator returned an embedding, which cannot be applied to other rows, as resampling",
    "and new data need. Return a model with a predict() method, or a function that embeds rows."
  ))
}

check_model <- function(model, bootstrap) {
  predicts <- function(class) !is.null(utils::getS3method("predict", class, optional = TRUE))
  if (is_embedding(model) && bootstrap) refuse_fixed_embedding()
  if (!(is_embedding(model) || is.function(model) || any(vapply(class(model), predicts, NA)))) {
    abort(paste0(
      "The estimator returned a ", class(model)[1], ", which has no predict() method. Return a ",
      "model that has one, a function that embeds rows, or the embedding itself."
    ))
  }
}

keeping_generator <- function(code) {
  state <- globalenv()$.Random.seed
  on.exit({
    rm(list = intersect(".Random.seed", names(globalenv())), envir = globalenv())
    if (!is.null(state)) list2env(list(.Random.seed = state), globalenv())
  })
  code
}

fit_in_r <- function(estimator, settings, x, options) {
  takes <- names(formals(args(estimator)))
  if (length(takes) < 2 || takes[2] %in% c("...", names(settings))) {
    abort(paste(
      "The estimator's first two arguments must be the data and the seed, as in",
      "function(x, seed) prcomp(x)."
    ))
  }
  cached <- !is.null(options$memory)
  fresh <- new.env()
  fit_one <- function(task) {
    data <- if (is.null(task$rows)) x else take_rows(x, as.vector(task$rows))
    recorded_fit(estimator, data, task$seed, settings, !is.null(task$rows))
  }
  # Models stay here, since not all of them survive serialize().
  fit_round <- function(tasks) {
    Map(function(task, fit) {
      fresh[[task$name]] <- fit$model
      fit["model"] <- list(if (cached) serialize(fit$model, NULL))
      fit
    }, tasks, map_forked(tasks, fit_one))
  }
  caught <- new.env()
  runs <- keeping_generator(with_caught_conditions(caught, call_python(
    "consistency.fit_function",
    fit_round = guarded(caught, fit_round),
    causes = if (cached) cache_key(list(estimator, settings, x, RNGkind())),
    x = if (is.data.frame(x)) send_matrix(Filter(holds_numbers, x)),
    facts = list(
      n_rows = NROW(x), can_fork = .Platform$OS.type != "windows",
      uses_seed = takes[2] %in% all.names(body(estimator))
    ),
    options = options
  )))
  runs$models <- lapply(runs$models, function(run) {
    if (is.null(fresh[[run$name]])) unserialize(run$model) else fresh[[run$name]]
  })
  runs
}

map_forked <- function(tasks, fit_one) {
  if (length(tasks) == 1) {
    return(lapply(tasks, fit_one))
  }
  caught <- function(task) tryCatch(fit_one(task), error = identity)
  fits <- parallel::mclapply(tasks, caught, mc.cores = length(tasks))
  for (fit in fits) {
    if (inherits(fit, "error")) stop(fit)
    if (is.null(fit)) abort("A worker died, perhaps for lack of memory. Try fewer n_jobs.")
  }
  fits
}

recorded_fit <- function(estimator, data, seed, settings, bootstrap) {
  set.seed(seed)
  before <- globalenv()$.Random.seed
  said <- character()
  model <- withCallingHandlers(
    call_estimator(estimator, data, seed, settings),
    warning = function(warning) {
      said <<- union(said, conditionMessage(warning))
      invokeRestart("muffleWarning")
    }
  )
  check_model(model, bootstrap)
  stopped <- any(grepl("converg", said, ignore.case = TRUE)) ||
    (is.list(model) && isFALSE(model[["converged"]]))
  drew <- !identical(before, globalenv()$.Random.seed)
  list(model = model, converged = !stopped, warnings = as.list(as_utf8(said)), drew = drew)
}

# A returned function keeps this frame alive, so it holds nothing else, and holds it evaluated.
call_estimator <- function(estimator, data, seed, settings) {
  do.call(function(...) estimator(data, seed, ...), settings, quote = TRUE)
}
