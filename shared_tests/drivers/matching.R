matched_values <- function(mats, by) {
  stats::setNames(lapply(match_rows(mats, by), as.matrix), c("first", "second"))
}
