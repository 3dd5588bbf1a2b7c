# The main job, for the repcheck in the library given as the argument. Values come from cancor.
arguments <- commandArgs(trailingOnly = TRUE)
exact_python <- arguments[2]
if (!is.na(exact_python)) reticulate::py_require(python_version = exact_python)
if (identical(arguments[3], "python")) invisible(reticulate::import("numpy"))
library(repcheck, lib.loc = arguments[1])
installed <- list.files(find.package("repcheck"), recursive = TRUE)

parts <- list(sepal = iris[1:2], petal = iris[3:4])
result <- similarity(parts, measure = "cca", permutations = 19)
stopifnot(
  all.equal(result$values["sepal", "petal"], mean(cancor(parts$sepal, parts$petal)$cor^2)),
  result$p_value["sepal", "petal"] == 0.05,
  all.equal(cka(list(iris[1:2], 2 * iris[1:2]))[1, 2], 1),
  startsWith(reticulate::import("repcheck")$`__file__`, find.package("repcheck")),
  identical(list.files(find.package("repcheck"), recursive = TRUE), installed),
  is.na(exact_python) || isTRUE(reticulate::py_config()$ephemeral)
)
