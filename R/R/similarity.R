similarity_fields <- c(
  "values", "chance", "p_value", "p_adjusted", "calibrated", "lower", "upper", "above_chance"
)

#' Similarity scores, with what they mean
#'
#' Scores pairs of representations with any measure, and gives each score its chance level: what
#' the same matrices would score if their rows were paired at random. On request it adds
#' permutation tests and intervals.
#'
#' @param mats A list of matrices, data frames or vectors, with the same samples in their rows.
#'   Its names become the labels. An [accumulator()] serves where no shuffles are needed.
#' @param other Optionally a second such list. Each of `mats` is then compared with each of these,
#'   instead of with one another.
#' @param ... Named options of the measure. The methods ignore it.
#' @param measure The name of any measure, such as `"svcca"` or `"mutual_knn"`, or your own
#'   function of two numeric matrices that returns a number. Higher must be more alike, unless it
#'   is a distance: one that scores a copy 0.
#' @param permutations How often to shuffle the rows. With K shuffles the smallest p-value is
#'   1 / (K + 1).
#' @param groups Optionally one label for each row. Rows are shuffled only within their group, so
#'   agreement that the groups alone explain counts as chance.
#' @param interval The level of a jackknife interval, such as 0.95.
#' @param random_state The seed. `NULL` draws one from R's generator.
#' @return A list of class `repcheck_similarity` with the labelled matrices
#'   * `values`, `chance` and `above_chance`;
#'   * with `permutations`: `p_value`, `p_adjusted` (corrected for testing all pairs) and
#'     `calibrated` (the score rescaled so that the 95% point of the shuffles is 0);
#'   * with `interval`: `lower` and `upper`.
#'
#'   `as.data.frame()` has one row for each cell, and `summary()` gives each matrix its most
#'   similar other one.
#' @seealso [plot.repcheck_similarity()]
#' @examples
#' parts <- list(sepal = iris[1:2], petal = iris[3:4])
#' similarity(parts, permutations = 99, interval = 0.95)
#'
#' # Much of that agreement is only the species.
#' similarity(parts, measure = "svcca", permutations = 99, groups = iris$Species)
#' @export
similarity <- function(mats, other = NULL, ..., measure = "linear_cka", permutations = 0,
                       groups = NULL, interval = NULL, random_state = 0) {
  if (...length() && !rlang::is_named(list(...))) {
    abort("Name every argument after mats and other, as in measure = \"svcca\".")
  }
  caught <- new.env()
  options <- list(...)
  if (is.function(measure)) measure <- send_measure(measure, substitute(measure), options, caught)
  answer <- with_caught_conditions(caught, call_python(
    "similarity.compare",
    mats = send_source(mats), other = if (!is.null(other)) send_source(other),
    options = if (!is.list(measure)) options, measure = measure, permutations = permutations,
    groups = send_groups(groups), interval = interval, random_state = send_seed(random_state)
  ))
  labels <- unname(answer$facts[c("row_labels", "column_labels")])
  arrays <- lapply(answer$arrays, `dimnames<-`, labels)
  structure(c(arrays, answer$facts, list(display = answer$display)), class = "repcheck_similarity")
}

# One of ours goes by its name. The options of a user's function never leave R.
send_measure <- function(measure, expression, options, caught) {
  for (name in measure_names) {
    if (identical(measure, get(name))) {
      return(name)
    }
  }
  score <- function(x, y) {
    value <- do.call(function(...) measure(x, y, ...), options, quote = TRUE)
    if (length(value) != 1 || !(is.numeric(value) || identical(value, NA))) {
      found <- if (length(value) == 1) kind_of(value) else paste(length(value), "values")
      abort(paste0("The measure must return one number, but it returned ", found, "."), type_error)
    }
    as.double(value)
  }
  name <- if (is.name(expression)) as.character(expression) else "your function"
  list(name = name, call = guarded(caught, score))
}

send_groups <- function(groups) {
  if (is.null(groups)) {
    return(NULL)
  }
  row_labels <- if (is.data.frame(groups)) attr(groups, "row.names") else rownames(cbind(groups))
  codes <- function(labels) match(labels, unique(labels[!is.na(labels)]))
  # interaction() joins labels with a dot, so it would merge (1, 5.5) with (1.5, 5).
  if (is.data.frame(groups)) groups <- interaction(lapply(groups, codes), drop = TRUE)
  sent_table(as_doubles(codes(groups)), row_labels = row_labels)
}

#' @rdname similarity
#' @param x,object A result of `similarity()`.
#' @export
as.data.frame.repcheck_similarity <- function(x, ...) {
  columns <- lapply(x[intersect(similarity_fields, names(x))], function(cells) as.vector(t(cells)))
  names(columns)[1] <- "value"
  data.frame(
    row = rep(x$row_labels, each = length(x$column_labels)),
    column = rep(x$column_labels, times = length(x$row_labels)),
    columns
  )
}

#' @rdname similarity
#' @export
print.repcheck_similarity <- function(x, ...) {
  cat(x$display$heading, "\n", sep = "")
  cells <- x$display$pair_cells
  print(as.data.frame(x)[utils::head(cells, 40), ], digits = 3, row.names = FALSE)
  if (length(cells) > 40) {
    cat("... and", length(cells) - 40, "more pairs: see summary() or as.data.frame()\n")
  }
  invisible(x)
}

#' @rdname similarity
#' @export
summary.repcheck_similarity <- function(object, ...) {
  best <- as.data.frame(object)[object$display$best_cells, ]
  rownames(best) <- NULL
  best
}
