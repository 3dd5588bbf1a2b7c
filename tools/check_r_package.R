# Build the R package and run R CMD check, which runs its tests and examples. A note fails too.
source_folder <- normalizePath("R")
r <- file.path(R.home("bin"), "R")
setwd(tempdir())
stopifnot(system2(r, c("CMD", "build", shQuote(source_folder))) == 0)

# An empty repository keeps the check off the network.
dir.create(file.path("repository", "src", "contrib"), recursive = TRUE)
invisible(file.create(file.path("repository", "src", "contrib", "PACKAGES")))
writeLines(sprintf("options(repos = c(none = 'file://%s/repository'))", getwd()), "profile")
Sys.setenv(R_PROFILE_USER = normalizePath("profile"), `_R_CHECK_TESTS_NLINES_` = "0")
Sys.setenv(R_USER_CACHE_DIR = file.path(getwd(), "cache"))

system2(r, c("CMD", "check", "--no-manual", Sys.glob("repcheck_*.tar.gz")))
stopifnot("R CMD check is not clean" = "Status: OK" %in% readLines("repcheck.Rcheck/00check.log"))
writeLines(utils::tail(grep("^\\[ FAIL", readLines("repcheck.Rcheck/tests/testthat.Rout"),
                            value = TRUE), 1))
