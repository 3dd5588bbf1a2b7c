#' Diagnose the Python set-up
#'
#' Says which Python repcheck uses, why that one, whether it has the packages that repcheck needs
#' in versions that are new enough, and how to mend it. It never fails.
#'
#' @return Invisibly, a list: `ok`, the `python` in use, its `packages` with their versions (`NA`
#'   where one is missing), and the `problem`, if there is one.
#' @examples
#' repcheck_sitrep()
#' @export
repcheck_sitrep <- function() {
  problem <- tryCatch(is.null(python_bridge()), repcheck_setup_error = conditionMessage)
  report <- list(ok = FALSE, python = NA_character_, packages = NULL, problem = NULL)
  cat("repcheck ", format(utils::packageVersion("repcheck")), " on ", R.version.string, "\n",
      sep = "")
  if (reticulate::py_available()) {
    config <- reticulate::py_config()
    report$python <- config$python
    report$packages <- vapply(names(python_requirements), module_version, character(1))
    cat("Python ", format(config$version), " at ", config$python, "\n", sep = "")
    if (!is.null(config$forced)) cat("Chosen by ", config$forced, "\n", sep = "")
    versions <- ifelse(is.na(report$packages), "MISSING", report$packages)
    cat(sprintf("  %-20s %s\n", python_requirements, versions), sep = "")
  }
  if (is.character(problem)) {
    report$problem <- problem
  } else if (anyNA(report$packages)) {
    report$problem <- paste("Some packages are missing.", how_to_mend())
  } else if (any(too_old <- is_too_old(report$packages))) {
    old <- toString(paste(bare_names(python_requirements), report$packages)[too_old])
    report$problem <- paste0("Some packages are too old: ", old, ". ", how_to_mend())
  }
  report$ok <- is.null(report$problem)
  cat(if (report$ok) "Everything is in place." else report$problem, "\n", sep = "")
  invisible(report)
}

is_too_old <- function(versions) {
  release <- sub("^([0-9]+([.][0-9]+)*).*", "\\1", versions) # as in 2.1.0rc1
  least <- numeric_version(sub(".*>=", "", python_requirements))
  (numeric_version(release, strict = FALSE) < least) %in% TRUE
}

module_version <- function(name) {
  tryCatch(reticulate::import(name)$`__version__`, error = function(error) NA_character_)
}
