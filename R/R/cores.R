# CRAN allows a check two cores. Python's pool has as many workers as BLAS has threads.
limit_cores_under_check <- function() {
  if (tolower(Sys.getenv("_R_CHECK_LIMIT_CORES_")) %in% c("", "false")) {
    return(invisible())
  }
  # The variables are for joblib, and for libraries that have yet to load.
  variables <- c(
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
    "LOKY_MAX_CPU_COUNT"
  )
  environ <- reticulate::import("os", convert = FALSE)$environ
  for (name in variables[Sys.getenv(variables) != "1"]) environ[name] <- "2"
  for (loaded in reticulate::import("threadpoolctl")$ThreadpoolController()$lib_controllers) {
    loaded$set_num_threads(min(loaded$num_threads, 2L))
  }
}
