# Run R CMD check --as-cran, with the package's tests, examples and vignettes. A note fails too.
run <- function(program, ...) system2(file.path(R.home("bin"), program), c(...))
Sys.setenv(R_USER_CACHE_DIR = file.path(tempdir(), "cache"))
stopifnot(run("Rscript", "tools/build_r_package.R", shQuote(tempdir())) == 0)
setwd(tempdir())

# An empty repository, and no questions to CRAN or to a time server, keep the check off the network.
dir.create(file.path("repository", "src", "contrib"), recursive = TRUE)
invisible(file.create(file.path("repository", "src", "contrib", "PACKAGES")))
writeLines(sprintf("options(repos = c(CRAN = 'file://%s/repository'))", getwd()), "profile")
Sys.setenv(
  R_PROFILE_USER = normalizePath("profile"),
  `_R_CHECK_CRAN_INCOMING_REMOTE_` = "false",
  `_R_CHECK_SYSTEM_CLOCK_` = "false",
  `_R_CHECK_TESTS_NLINES_` = "0",
  `_R_CHECK_EXAMPLE_TIMING_THRESHOLD_` = "Inf"
)

# The PDF manual needs LaTeX, which conda-forge lacks.
has_latex <- nzchar(Sys.which("pdflatex"))
run("R", "CMD", "check", "--as-cran", if (!has_latex) "--no-manual", Sys.glob("repcheck_*.tar.gz"))
stopifnot("R CMD check is not clean" = "Status: OK" %in% readLines("repcheck.Rcheck/00check.log"))

# CRAN's five seconds for an example, on the processor's clock, which other jobs do not stretch.
times <- utils::read.table("repcheck.Rcheck/repcheck-Ex.timings", header = TRUE)
slow <- times$name[times$user + times$system > 5]
if (length(slow)) stop("These examples take over five seconds: ", toString(slow))

# --no-manual leaves out the check of the HTML manual too.
source_folder <- "repcheck.Rcheck/00_pkg_src/repcheck"
faults <- tools:::tidy_validate_package_Rd_files_from_dir(source_folder, verbose = FALSE)
if (!is.null(faults)) {
  print(faults)
  stop("The HTML of the help pages is not valid")
}
writeLines(utils::tail(grep("^\\[ FAIL", readLines("repcheck.Rcheck/tests/testthat.Rout"),
                            value = TRUE), 1))
