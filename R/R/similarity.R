similarity_fields <- c(
  "values", "chance", "p_value", "p_adjusted", "calibrated", "lower", "upper", "above_chance"
)

#' Similarity scores, with what they mean
#'
#' Scores pairs of representations with any measure, and gives each score its chance level: what
#' the same matrices would score if they were unrelated. It tests
#' which scores are above that, and on request adds p-values and intervals.
#'
#' @param mats A list of matrices, data frames or vectors, with the same samples in their rows. A
#'   measure of pairs of rows also takes a `dist`, or a symmetric square with a zero diagonal.
#'   Its names become the labels. An [accumulator()] serves where no shuffles are needed.
#' @param other Optionally a second such list. Each of `mats` is then compared with each of these,
#'   instead of with one another. Either may then be one matrix, as in `similarity(x, y)`.
#' @param ... Named options of the measure. The methods ignore it.
#' @param measure The name of any measure, such as `"svcca"` or `"mutual_knn"`, or your own
#'   function of two numeric matrices that returns a number. Higher must be more alike, unless it
#'   is a distance: one that scores a copy 0. A vector or list of measures gives
#'   [one long table][as.data.frame.repcheck_similarities].
#' @param permutations How often to shuffle the rows. With K shuffles the smallest p-value is
#'   1 / (K + 1). `above_chance` is a test without them too.
#' @param groups Optionally one label for each row. Rows are shuffled only within their group, so
#'   agreement that the groups alone explain counts as chance.
#' @param clusters Optionally one label for each row, for rows that belong together, such as the
#'   trials of a condition. Tests and intervals take whole clusters as their units.
#' @param series Whether chance, tests and intervals allow for likeness between neighbouring rows.
#'   With `NULL` they do if both matrices of some pair show it, neither is a `dist`, and the rows
#'   are not merely sorted by class. Clusters make that needless.
#' @param interval The level of a jackknife interval, such as 0.95.
#' @param paired Score only the first of `mats` with the first of `other`, the second with the
#'   second, and so on. The other cells are `NaN`.
#' @param standardize First give every column mean 0 and variance 1.
#' @param drop_top Then centre each matrix, and take out this many leading principal components.
#' @param random_state The seed. `NULL` draws one from R's generator.
#' @return A list of class `repcheck_similarity` with the labelled matrices
#'   * `values`, `chance` and `above_chance` (a test at the 5% level, corrected for all pairs);
#'   * with `permutations`: `p_value`, `p_adjusted` (corrected for testing all pairs) and
#'     `calibrated` (the score rescaled so that the best is 1, and 95% of the shuffles are 0);
#'   * with `interval`: `lower` and `upper`.
#'
#'   `effective_rank` has an entry for each of `mats` and `other`, as has `kept_rank` for the CCA
#'   family. `as.data.frame()` has one row for each scored cell,
#'   and `summary()` gives each matrix its most similar other one.
#' @seealso [plot.repcheck_similarity()], [score_difference()], [compare_groups()]
#' @examples
#' similarity(iris[1:2], iris[3:4], permutations = 99, interval = 0.95)
#'
#' # Much of that agreement is only the species.
#' parts <- list(sepal = iris[1:2], petal = iris[3:4])
#' similarity(parts, measure = "svcca", permutations = 99, groups = iris$Species)
#' @export
similarity <- function(mats, other = NULL, ..., measure = "linear_cka", permutations = 0,
                       groups = NULL, clusters = NULL, series = NULL, interval = NULL,
                       paired = FALSE, standardize = FALSE, drop_top = 0, random_state = 0) {
  if (...length() && !rlang::is_named(list(...))) {
    abort("Name every argument after mats and other, as in measure = \"svcca\".")
  }
  if (!is.null(other)) {
    mats <- as_collection(mats, "x")
    other <- as_collection(other, "y")
  }
  caught <- new.env()
  options <- list(...)
  labels <- NULL
  if (is.function(measure)) {
    measure <- send_measure(measure, substitute(measure), options, caught)
    if (is.list(measure)) options <- NULL
  } else if (is.list(measure) || length(measure) > 1) {
    labels <- as.list(rlang::names2(measure))
    measure <- lapply(unname(measure), function(one) {
      if (is.function(one)) send_measure(one, NULL, list(), caught) else one
    })
  }
  answer <- with_caught_conditions(caught, call_python(
    "similarity.compare",
    mats = send_source(mats), other = if (!is.null(other)) send_source(other),
    options = send_options(options),
    measure = measure, labels = labels, permutations = permutations,
    groups = send_groups(groups), clusters = send_groups(clusters), series = series,
    interval = interval, paired = paired, standardize = standardize, drop_top = drop_top,
    random_state = send_seed(random_state)
  ))
  if (is.null(labels)) {
    return(new_similarity(answer))
  }
  each <- lapply(answer$each, new_similarity)
  structure(each, heading = answer$heading, class = "repcheck_similarities")
}

as_collection <- function(given, label) {
  is_one <- length(dim(given)) == 2 || (holds_numbers(given) && length(dim(given)) < 2)
  if (is_one) stats::setNames(list(given), label) else given
}

new_similarity <- function(answer) {
  labels <- unname(answer$facts[c("row_labels", "column_labels")])
  arrays <- lapply(answer$arrays, `dimnames<-`, labels)
  matrices <- if (answer$display$one_set) labels[[1]] else unlist(labels)
  ranks <- lapply(answer$ranks, stats::setNames, matrices)
  fields <- c(arrays, ranks, answer$facts, list(display = answer$display))
  structure(fields, class = "repcheck_similarity")
}

own_measure_name <- function(measure) {
  Find(function(name) identical(measure, get(name)), measure_names)
}

# One of ours goes by its name. The options of a user's function never leave R.
send_measure <- function(measure, expression, options, caught) {
  if (!is.null(name <- own_measure_name(measure))) {
    return(name)
  }
  force(options)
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
  refuse_non_vector(groups, "The labels of groups or clusters")
  row_labels <- if (is.data.frame(groups)) attr(groups, "row.names") else rownames(cbind(groups))
  if (is.matrix(groups)) groups <- as.data.frame(groups)
  codes <- function(labels) match(labels, unique(labels[!is.na(labels)]))
  # interaction() joins labels with a dot, so it would merge (1, 5.5) with (1.5, 5).
  if (is.data.frame(groups)) groups <- interaction(lapply(groups, codes), drop = TRUE)
  sent_table(as_doubles(codes(groups)), row_labels = row_labels)
}

#' @rdname similarity
#' @param x,object A result of `similarity()`.
#' @export
as.data.frame.repcheck_similarity <- function(x, ...) {
  cell_table(x, if (isTRUE(x$display$paired)) x$display$pair_cells else seq_along(x$values))
}

# `cells` count along the rows.
cell_table <- function(x, cells) {
  columns <- lapply(x[intersect(similarity_fields, names(x))], function(field) t(field)[cells])
  names(columns)[1] <- "value"
  data.frame(
    row = rep(x$row_labels, each = length(x$column_labels))[cells],
    column = rep(x$column_labels, times = length(x$row_labels))[cells],
    columns
  )
}

pair_table <- function(x) cell_table(x, x$display$pair_cells)

falls_short <- function(x) !x$above_chance & !is.na(x$values) & !isFALSE(x$display$has_chance)

is_one_set <- function(x) x$symmetric || isTRUE(x$display$one_set)

#' @rdname similarity
#' @export
print.repcheck_similarity <- function(x, ...) {
  cat(x$display$heading, "\n", sep = "")
  if (isTRUE(x$display$prints_matrix)) {
    shown <- x$values
    marks <- ifelse(falls_short(x), "x", " ")
    shown[] <- paste0(sprintf(if (x$display$bounded) "%.3f" else "%.3g", shown), marks)
    print(utils::head(shown, c(40, 40)), quote = FALSE, right = TRUE)
    writeLines(c(if (max(dim(shown)) > 40) "... see $values for the rest.", x$display$footing))
  }
  if (!isFALSE(x$display$prints_pairs)) {
    print_pairs(pair_table(x))
  }
  invisible(x)
}

print_pairs <- function(pairs) {
  print(utils::head(pairs, 40), digits = 3, row.names = FALSE)
  if (nrow(pairs) > 40) {
    cat("... and", nrow(pairs) - 40, "more pairs: see summary() or as.data.frame()\n")
  }
}

#' @rdname similarity
#' @export
summary.repcheck_similarity <- function(object, ...) cell_table(object, object$display$best_cells)
