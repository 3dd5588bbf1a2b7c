of_condensed <- function(measure, condensed, confounds, options) {
  as_dist <- function(x) structure(x, Size = (1 + sqrt(1 + 8 * length(x))) / 2, class = "dist")
  if (length(confounds)) options$partial <- lapply(confounds, as_dist)
  mats <- lapply(condensed, as_dist)
  list(scores = do.call(getExportedValue("repcheck", measure), c(list(mats), options)))
}
