# Build the R source tarball, with its Python code and its vignettes, into the given folder.
destination <- normalizePath(commandArgs(TRUE))
setwd("R")
source("bootstrap.R")

# These fetch what the tarball now holds.
staged <- file.path(tempdir(), "repcheck")
fetchers <- c("bootstrap.R", "configure", "configure.win", "tools")
dir.create(staged)
kept <- setdiff(list.files(all.files = TRUE, no.. = TRUE), fetchers)
stopifnot(file.copy(kept, staged, recursive = TRUE, copy.date = TRUE))

setwd(destination)
quit(status = system2(file.path(R.home("bin"), "R"), c("CMD", "build", shQuote(staged))))
