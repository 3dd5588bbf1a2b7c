in_fresh_r <- function(code, ...) {
  libraries <- paste(.libPaths(), collapse = .Platform$path.sep)
  withr::local_envvar(R_LIBS = libraries, R_TESTS = "", ...)
  script <- withr::local_tempfile(lines = c("library(repcheck)", deparse(substitute(code))))
  system2(file.path(R.home("bin"), "Rscript"), script, stdout = TRUE, stderr = TRUE)
}

test_that("Python starts on first use, not on loading", {
  expect_identical(in_fresh_r(cat(reticulate::py_available(), "\n")), "FALSE ")
})

test_that("a Python that cannot start gives one clear message", {
  for (python in c(file.path(tempdir(), "absent"), Sys.which("false"))) {
    output <- in_fresh_r(RETICULATE_PYTHON = python, {
      tryCatch(svcca(list(1:3)), repcheck_setup_error = function(e) writeLines(conditionMessage(e)))
    })
    expect_match(output[1], "^repcheck could not start Python")
    expect_match(output[2], "RETICULATE_PYTHON")
    expect_length(output, 3)
  }
})

test_that("the situation report names the Python in use, or the problem", {
  expect_output(report <- repcheck_sitrep(), "Everything is in place")
  expect_identical(report$python, reticulate::py_config()$python)
  output <- in_fresh_r(RETICULATE_PYTHON = "absent", cat(repcheck_sitrep()$ok, "\n"))
  expect_match(output, "could not start Python", all = FALSE)
  expect_identical(output[length(output)], "FALSE ")
})

test_that("calls work in forked workers, after Python has run threads and kernels", {
  skip_on_os("windows")
  set.seed(1)
  mats <- replicate(3, matrix(rnorm(600 * 80), 600), simplify = FALSE)
  both <- function(i) list(svcca(mats[-i]), cka(mats[-i]))
  expected <- lapply(1:2, both)
  # One worker at a time, since each has two threads.
  forked <- function(i) parallel::mccollect(parallel::mcparallel(both(i)))[[1]]
  expect_identical(lapply(1:2, forked), expected)
})

test_that("a machine of many cores lends a check two", {
  output <- in_fresh_r(`_R_CHECK_LIMIT_CORES_` = "false", OMP_NUM_THREADS = NA, {
    python <- reticulate::py_run_string(paste(
      "import os, numpy, threadpoolctl",
      "os.environ.pop('LOKY_MAX_CPU_COUNT', None)",
      "from joblib.externals.loky.backend import context",
      "os.cpu_count = lambda: 16",
      "context._cpu_count_affinity = context._cpu_count_cgroup = lambda count: count",
      "threadpoolctl.threadpool_limits(16)",
      "def most(): return max(one['num_threads'] for one in threadpoolctl.threadpool_info())",
      sep = "\n"
    ))
    for (limit in c("false", "TRUE")) {
      Sys.setenv(`_R_CHECK_LIMIT_CORES_` = limit)
      repcheck:::start_python()
      threads <- reticulate::import("repcheck._runtime.threads")
      workers <- threads$computation(threads$worker_count)()
      cat(workers, python$most(), reticulate::import("joblib")$cpu_count(), "\n")
    }
  })
  expect_identical(output, c("16 16 16 ", "2 2 2 "))
})

test_that("the situation report checks versions", {
  version_of <- function(name) if (name == "numpy") "1.26.4" else "99.0rc1"
  local_mocked_bindings(module_version = version_of)
  expect_output(report <- repcheck_sitrep(), "too old: numpy 1.26.4. Unset")
  expect_false(report$ok)
})

test_that("nothing is written into the installed package", {
  cka(list(iris[1:2], iris[3:4]))
  written <- list.files(system.file(package = "repcheck"), "[.](pyc|nbi|nbc)$", recursive = TRUE)
  expect_length(written, 0)
})

test_that("packages that do not go together, since Python started first, are told apart", {
  expect_match(how_to_mend(), "^Unset RETICULATE_PYTHON")
  local_mocked_bindings(py_config = function() list(ephemeral = TRUE), .package = "reticulate")
  rlang::local_bindings(came_late = TRUE, .env = session)
  expect_match(how_to_mend(), "call library(repcheck) before", fixed = TRUE)
})
