# The methods of ?tidiers, for a certainty map and its tables. Those are data frames already.

#' @export
tidy.repcheck_certainty_map <- function(x, ...) tidy_table(as.data.frame(x, ...), "mean")

#' @export
glance.repcheck_certainty_map <- function(x, ...) {
  glance_row(
    type = if (x$is_classifier) "classifier" else "regression", n_features = length(x$features),
    n_outputs = length(x$outputs), n_draws = length(x$draws$rows), nobs = sum(x$draws$counts)
  )
}

#' @export
summary.repcheck_certainty_map <- function(object, ...) {
  ranked <- as.data.frame(certainty_importance(object, ...))
  places <- match(ranked$feature, object$features)
  is_category <- column_kinds(object)[places] == "categories"
  data.frame(
    ranked, kind = ifelse(is_category, "category", "number"), used = object$is_used[places]
  )
}

#' @export
autoplot.repcheck_certainty_map <- function(object, ...) plot(object, ...)

# The features stand before `output`.
tidy_grid <- function(x, estimate) tidy_table(x, estimate, match("output", names(x), 1) - 1)

glance_at_grid <- function(x, estimate) {
  outputs <- length(unique(x$output))
  glance_row(
    features = toString(grid_features(x)), n_outputs = outputs, n_bins = nrow(x) %/% outputs,
    n_supported = sum(!is.na(x[[estimate]])) %/% outputs
  )
}

#' @export
tidy.repcheck_certainty_view <- function(x, ...) tidy_grid(x, "mean")

#' @export
glance.repcheck_certainty_view <- function(x, ...) glance_at_grid(x, "mean")

#' @export
autoplot.repcheck_certainty_view <- function(object, ...) plot(object, ...)

#' @export
tidy.repcheck_certainty_effect <- function(x, ...) tidy_grid(x, "effect")

#' @export
glance.repcheck_certainty_effect <- function(x, ...) glance_at_grid(x, "effect")

#' @export
autoplot.repcheck_certainty_effect <- function(object, ...) plot(object, ...)

#' @export
tidy.repcheck_certainty_importance <- function(x, ...) tidy_table(x, "importance")

#' @export
glance.repcheck_certainty_importance <- function(x, ...) {
  first <- which.max(x$importance)
  glance_row(
    n_features = nrow(x), top_feature = x$feature[first], top_importance = x$importance[first]
  )
}

#' @export
autoplot.repcheck_certainty_importance <- function(object, ...) plot(object, ...)
