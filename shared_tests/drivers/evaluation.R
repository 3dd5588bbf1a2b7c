dissimilarity_of <- function(x, conditions = NULL, levels = NULL, ...) {
  if (!is.null(levels)) conditions <- factor(conditions[[1]], levels)
  found <- dissimilarity(x, conditions = conditions, ...)
  list(values = c(found), labels = if (is.null(labels(found))) "" else labels(found))
}

evaluation_of <- function(subjects, models, ...) {
  result <- evaluate_models(subjects, models, ...)
  c(
    result[c("scores", "noise_ceiling")],
    as.data.frame(result)[c("stderr", "p_value", "p_ceiling")],
    list(p_difference = differences(result)$p_value)
  )
}
