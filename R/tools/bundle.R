# Copy the Python code into inst/python, from the package's folder. Git holds it only once.

source_folder <- function() {
  if (dir.exists("../python/src/repcheck")) {
    return("../python/src/repcheck")
  }
  origin <- read.dcf("DESCRIPTION", c("RemoteUrl", "RemoteSha"))
  if (dir.exists("inst/python/repcheck") || anyNA(origin)) {
    return(NULL)
  }
  # Without pkgbuild, remotes builds this folder apart from its clone, but notes where it is from.
  clone <- tempfile()
  system2("git", c("clone", "--quiet", "--", shQuote(c(origin[1], clone))))
  system2("git", c("-C", shQuote(clone), "checkout", "--quiet", shQuote(origin[2])))
  file.path(clone, "python", "src", "repcheck")
}

from <- source_folder()
if (!is.null(from)) {
  unlink("inst/python", recursive = TRUE)
  files <- list.files(from, "[.]py$", recursive = TRUE)
  targets <- file.path("inst", "python", "repcheck", files)
  for (folder in unique(dirname(targets))) dir.create(folder, FALSE, recursive = TRUE)
  stopifnot(file.copy(file.path(from, files), targets, copy.date = TRUE))
}
if (!file.exists("inst/python/repcheck/__init__.py")) {
  stop("The Python code is missing. Install from a whole clone, or build with `make dist`.")
}
