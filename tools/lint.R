# Lint the R package and every R script beside it.
library(repcheck)
library(testthat)
folders <- c("R/R", "R/tests", "R/tools", "shared_tests", "tools", "examples", "python/benchmarks")
scripts <- list.files(folders, pattern = "[.]R$", recursive = TRUE, full.names = TRUE)
found <- Filter(length, lapply(scripts, lintr::lint))
for (lints in found) print(lints)
cat("lintr:", length(scripts), "files,", sum(lengths(found)), "lints\n")
quit(status = as.integer(length(found) > 0))
