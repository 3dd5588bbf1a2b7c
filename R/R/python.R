# Starting Python on first use, and calling it.

python_requirements <- c(
  joblib = "joblib>=1.4.2",
  narwhals = "narwhals>=2.0",
  numba = "numba>=0.61",
  numpy = "numpy>=2.0",
  ot = "POT>=0.9.4",
  pandas = "pandas>=2.2.2",
  psutil = "psutil>=5.9.4",
  sklearn = "scikit-learn>=1.6",
  scipy = "scipy>=1.13",
  threadpoolctl = "threadpoolctl>=3.7",
  tqdm = "tqdm>=4.66"
)

bare_names <- function(requirements) sub("[^[:alnum:]_.-].*", "", requirements)

session <- new.env(parent = emptyenv())

.onLoad <- function(libname, pkgname) {
  wanted <- unname(python_requirements)
  session$came_late <- reticulate::py_available()
  if (session$came_late) {
    # Once Python has started, one package that is required in other words makes it add none.
    wanted <- wanted[!bare_names(wanted) %in% bare_names(reticulate::py_require()$packages)]
  }
  reticulate::py_require(wanted, python_version = ">=3.11")
}

type_error <- c("repcheck_type_error", "repcheck_input_error")

abort <- function(message, class = "repcheck_input_error") {
  stop(errorCondition(message, class = c(class, "repcheck_error")))
}

caution <- function(message) {
  warning(warningCondition(message, class = "repcheck_warning"))
}

how_to_mend <- function() {
  if (session$came_late && isTRUE(reticulate::py_config()$ephemeral)) {
    return(paste(
      "Python was running before repcheck was loaded, so reticulate could not choose versions that",
      "go together. Restart R, and call library(repcheck) before anything starts Python."
    ))
  }
  paste0(
    "Unset RETICULATE_PYTHON to let reticulate set up a Python, or point it at Python 3.11 or ",
    "later after running there: python -m pip install ",
    paste0("\"", python_requirements, "\"", collapse = " "), "\nThen restart R."
  )
}

start_python <- function() {
  # reticulate would pass over a chosen Python that does not run, and quietly take another.
  chosen <- Sys.getenv("RETICULATE_PYTHON")
  probe <- c("-c", shQuote("import sys; sys.exit(sys.version_info < (3, 11))"))
  if (utils::file_test("-f", chosen) &&
        suppressWarnings(system2(chosen, probe, FALSE, FALSE)) != 0) {
    stop(chosen, " does not run as Python 3.11 or later.")
  }
  limit_cores_under_check()
  code <- system.file("python", package = "repcheck", mustWork = TRUE)
  cache <- tools::R_user_dir("repcheck", "cache")
  dir.create(cache, showWarnings = FALSE, recursive = TRUE)
  script <- system.file("caching.py", package = "repcheck")
  reticulate::import("runpy")$run_path(script)$cache_elsewhere(
    code, if (file.access(cache, 2) == 0) cache else tempfile()
  )
  reticulate::import_from_path("repcheck._runtime.r", code)
}

python_bridge <- function() {
  if (is.null(session$bridge)) {
    session$bridge <- tryCatch(start_python(), error = function(error) {
      cause <- strsplit(trimws(conditionMessage(error)), "\n")[[1]][1]
      abort(
        paste0("repcheck could not start Python: ", cause, "\n", how_to_mend()),
        "repcheck_setup_error"
      )
    })
  }
  session$bridge
}

# NA would arrive as TRUE, as a huge negative number or as text.
refuse_na_options <- function(options) {
  for (name in names(options)) {
    value <- options[[name]]
    if (is.list(value) && !is.object(value)) refuse_na_options(value)
    if (is.atomic(value) && !is.double(value) && is.null(dim(value)) && rlang::is_na(value)) {
      abort(paste(name, "cannot be NA."))
    }
  }
}

# Calls "folder.function", a function of Python's repcheck._folder.r, with the named arguments.
call_python <- function(.target, ...) {
  refuse_na_options(list(...))
  outcome <- python_bridge()$call(.target, list(...))
  for (message in outcome$warnings) caution(message)
  failure <- outcome[["error"]]
  if (identical(failure$classes, "repcheck_setup_error")) {
    failure$message <- paste0(failure$message, "\n", how_to_mend())
  }
  if (!is.null(failure)) abort(failure$message, failure$classes)
  outcome[["value"]]
}

# An R function for Python to call. Conditions cannot cross intact, so they wait in `caught`.
guarded <- function(caught, action) {
  function(...) {
    withCallingHandlers(
      tryCatch(action(...), error = function(error) {
        caught$error <- error
        NULL
      }),
      warning = function(warning) {
        caught$warnings <- c(caught$warnings, list(warning))
        tryInvokeRestart("muffleWarning")
      }
    )
  }
}

# Python may try a function out and go on after its error, which then does not count.
with_caught_conditions <- function(caught, code) {
  outcome <- tryCatch(code, repcheck_error = identity)
  messages <- vapply(caught$warnings, conditionMessage, "")
  for (condition in caught$warnings[!duplicated(messages)]) warning(condition)
  if (!inherits(outcome, "repcheck_error")) {
    return(outcome)
  }
  stop(if (conditionMessage(outcome) == "The R function failed.") caught$error else outcome)
}
