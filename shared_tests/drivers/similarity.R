similarity_fields <- function(...) {
  result <- similarity(...)
  fields <- c("values", "chance", "p_value", "p_adjusted", "calibrated", "lower", "upper")
  arrays <- result[intersect(fields, names(result))]
  c(arrays, list(best = summary(result)$value, cells = as.data.frame(result)$value))
}

# A directed distance.
similarity_of_gaps <- function(...) {
  similarity_fields(..., measure = function(x, y, weight) max(abs(x - y)) * weight + max(x - y, 0))
}
