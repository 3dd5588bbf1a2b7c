# Which rows of the data an R model was fitted to, and how many cases each stands for.

or_null <- function(code) tryCatch(suppressWarnings(code), error = function(error) NULL)

# 0 for a row that the model did not fit. Weights that are not whole numbers are not counts.
case_counts <- function(model, x, roles) {
  model <- engine_of(model)
  factors <- weight_factors(model, roles)
  has_subset <- !is.null(call_argument(model, "subset"))
  omitted <- rownames(x) %in% names(or_null(stats::na.action(model)))
  counts <- as.numeric(!dropped_as_incomplete(model, x, roles))
  if (!length(factors) && !has_subset && !any(omitted)) {
    return(counts)
  }
  places <- places_in_fit(model, x, omitted)
  if (!is.null(places)) counts[if (has_subset) is.na(places) else omitted] <- 0
  weights <- if (length(factors)) row_weights(model, x, factors, places, roles$environment)
  weights <- weights[counts > 0]
  if (length(weights) && all(is.finite(weights) & weights >= 0) && any(weights > 0)) {
    are_counts <- all(abs(weights - round(weights)) <= 1e-8 * weights)
    counts[counts > 0] <- if (are_counts) round(weights) else weights > 0
  }
  counts
}

# Not every model names the rows that it left out, or gives its fitted values again.
dropped_as_incomplete <- function(model, x, roles) {
  columns <- intersect(c(roles$used, names_in(roles$response)), names(x))
  incomplete <- or_null(!stats::complete.cases(x[columns]))
  action <- as.character(call_argument(model, "na.action"))
  has_dropped <- any(action %in% c("na.omit", "na.exclude")) ||
    sum(incomplete) == length(or_null(stats::na.action(model)))
  if (has_dropped && length(incomplete)) incomplete else logical(nrow(x))
}

# The incomplete rows for which the model gives NA, as lm() does. If that is all, none: the map then
# says what is missing.
unpredicted <- function(x, used, predict) {
  rows <- or_null(which(!stats::complete.cases(x[intersect(used, names(x))])))
  found <- if (length(rows)) or_null(as_predictions(predict(x[rows, , drop = FALSE])))
  if (length(rows) && NROW(found) == length(rows)) {
    rows <- rows[!stats::complete.cases(found)]
    if (length(rows) < nrow(x)) rows
  }
}

# Expressions whose product is a row's weight.
weight_factors <- function(model, roles) {
  has_totals <- is_binomial(model) && NCOL(or_null(response_of(model))) == 2
  c(roles$weights, if (has_totals) bquote(base::rowSums(.(roles$response[[1]]))))
}

# Each row's place among the fitted values, or NULL if x is other data. Row names alone prove
# nothing, since most are 1, 2, 3, so the rows must also give the fitted values again.
places_in_fit <- function(model, x, omitted) {
  fitted <- or_null(as.matrix(as_predictions(stats::predict(model))))
  names <- rownames(fitted)
  if (is.null(names)) names <- names(or_null(stats::residuals(model)))
  if (is.null(names) && NROW(fitted) == nrow(x)) names <- rownames(x)
  if (is.null(names) && NROW(fitted) == sum(!omitted)) names <- rownames(x)[!omitted]
  places <- replace(match(rownames(x), names), omitted, NA)
  found <- !is.na(places)
  if (!any(found)) {
    return(NULL)
  }
  again <- or_null(as.matrix(as_predictions(stats::predict(model, x[found, , drop = FALSE]))))
  if (isTRUE(all.equal(as.vector(fitted[places[found], ]), as.vector(again)))) places
}

# From the columns of x if it has them, and else, for the fitted data, from the model.
row_weights <- function(model, x, factors, places, environment) {
  evaluated <- function() {
    weights <- or_null(Reduce(`*`, lapply(lapply(factors, eval, x, environment), unclass)))
    if (is.numeric(weights) && length(weights) == nrow(x)) as.vector(weights)
  }
  columns <- unlist(lapply(factors, all.vars))
  if (length(columns) && all(columns %in% names(x))) {
    return(evaluated())
  }
  if (is.null(places)) {
    return(NULL)
  }
  stored <- or_null(stats::weights(model))
  if (is.numeric(stored)) as.vector(stored)[places] else evaluated()
}
