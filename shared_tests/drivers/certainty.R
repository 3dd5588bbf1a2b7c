# The models use only + - * /, which round alike in both languages.

certainty_models <- list(
  score = function(rows) 2 * rows$income - 30 * rows$late_payments + 40 * (rows$home == "own"),
  risk = function(rows) {
    second <- rows$income / (rows$income + 20 + 30 * rows$late_payments)
    cbind(`0` = 1 - second, `a b` = second)
  },
  `first column` = function(rows) rows[, 1],
  filled = function(rows) ifelse(is.na(rows[, 1]), -1, rows[, 1]),
  `too short` = function(rows) numeric(3),
  `not a number` = function(rows) rep(NaN, nrow(rows))
)

certainty_of <- function(model, x, features, richest = NULL, bins = "regular", ...) {
  detector <- if (!is.null(richest)) function(rows) rows$income > richest
  map <- certainty_map(certainty_models[[model]], x, outlier_detector = detector, ...)
  lapply(certainty_view(map, features, bins = bins), as.vector)
}

certainty_effect_of <- function(model, x, feature, ...) {
  lapply(certainty_effect(certainty_map(certainty_models[[model]], x, ...), feature), as.vector)
}

certainty_importance_of <- function(model, x, ...) {
  as.list(certainty_importance(certainty_map(certainty_models[[model]], x, ...)))
}

certainty_table_of <- function(model, x, ...) {
  table <- as.data.frame(certainty_map(certainty_models[[model]], x, ...))
  table$level[is.na(table$level)] <- ""
  lapply(table[-1], as.vector)
}

certainty_at_first_position <- function(x, bins = "regular", ...) {
  map <- certainty_map(certainty_models[["first column"]], x, ...)
  view <- certainty_view(map, 1, bins = bins)
  list(centers = view[[1]], mean = view$mean, support = view$support)
}
