#' Map where a model is certain, and where it has no data
#'
#' Draws points from a Gaussian kernel density estimate of the min-max scaled rows of `x`, and has
#' the model predict on them. [certainty_view()] then averages the predictions in bins.
#'
#' The model is called in batches, in the units and container of `x`. Factors, text, logical and
#' integer columns get only valid values, and a missing category is a level. Doubles are smoothed,
#' unless the formula wraps them in `factor()`, or a data frame of 20 or more rows holds only whole
#' numbers in them. Doses and codes whose exact values the model reads are never smoothed.
#'
#' If the model has a formula, `x` may hold its response and other columns. The response is
#' dropped, and so is an unused column that cannot be mapped. Where a term such as `log(income)`
#' is undefined beyond the data, the model's input stops at the data's edge.
#'
#' If `x` is the data that the model was fitted to, rows that it did not fit (`subset`, missing
#' values, zero weight) are left out. Whole-number weights, and the totals of a binomial
#' `cbind(successes, failures)`, count as that many rows. With other weights each row counts once.
#'
#' @param model A fitted model with a `predict()` method, or a function of a batch of rows. A
#'   vector of numbers is a regression, a matrix holds class probabilities with the classes as
#'   column names, and a factor counts as one vote. A `glm` is mapped on the response scale, and a
#'   binomial one with its two class labels.
#' @param x The training rows: a data frame or a matrix.
#' @param n_samples The number of draws.
#' @param resolution The number of regular bins over each feature's range.
#' @param bandwidth The kernel's standard deviation, as a share of each feature's range.
#' @param adaptive Whether later passes move draws to the rows that feed the noisiest bins.
#' @param outlier_detector A function, or an object with a `predict()` method, that gives `TRUE`
#'   or -1 for an outlier and `FALSE` or 1 otherwise. Outlying draws have a certainty of 0.
#' @param random_state A seed, or `NULL` to draw one from R's generator.
#' @return A `repcheck_certainty_map`, with the names of its `features` and `outputs` (the class
#'   labels), the columns `left_out`, and the number of rows left out, `n_unfitted`. It is plain
#'   data that holds every feature's effect and no model, so it survives [saveRDS()].
#' @references The recipe is Latent Dimensionality Reduction (LDR), from the manual of the Python
#'   package ldr. The sampling is in the manner of Lepage (1978), A new algorithm for adaptive
#'   multidimensional integration. Journal of Computational Physics 27.
#' @seealso [plot.repcheck_certainty_map()]
#' @examples
#' model <- glm(factor(am, labels = c("automatic", "manual")) ~ log(wt) + factor(cyl),
#'   family = binomial, data = mtcars
#' )
#' map <- certainty_map(model, mtcars, n_samples = 5000)
#' map
#' certainty_view(map, "cyl")
#' @export
certainty_map <- function(model, x, n_samples = 50000, resolution = 50, bandwidth = 0.02,
                          adaptive = TRUE, outlier_detector = NULL, random_state = 0) {
  check_can_predict(model, "model")
  if (!is.null(outlier_detector)) check_can_predict(outlier_detector, "outlier_detector")
  frame <- as_column_frame(x)
  roles <- formula_roles(model, frame)
  counts <- rep(1, nrow(frame))
  if (!is.null(roles)) {
    counts <- case_counts(model, frame, roles)
    x <- frame <- frame[counts > 0, , drop = FALSE]
  }
  predict <- prediction_function(model, utils::head(x))
  candidates <- as.list(frame)[!names(frame) %in% roles$dropped]
  labels <- as.character(names(candidates))
  is_used <- is.null(roles) | labels %in% roles$used

  caught <- new.env()
  on_batch <- function(action, conditions = caught) {
    guarded(conditions, function(batch) {
      batch$places <- which(!names(frame) %in% roles$dropped)[batch$places]
      action(in_container_of(x, drawn_frame(batch, frame, intersect(roles$needed, names(frame)))))
    })
  }
  send_predictions <- function(rows) send_matrix(as_predictions(predict(rows)))
  fitted <- with_caught_conditions(caught, call_python(
    "certainty.fit",
    columns = unname(Map(
      send_column, candidates, labels, is_used, labels %in% roles$as_levels, is.data.frame(x)
    )),
    counts = array(counts[counts > 0]),
    data_name = if (all(counts > 0)) "x" else "the fitted rows of x",
    predict = on_batch(send_predictions),
    try_predict = on_batch(send_predictions, conditions = new.env()),
    detect = if (!is.null(outlier_detector)) on_batch(verdict_function(outlier_detector)),
    is_defined = if (!is.null(roles)) {
      function(place, value) is_defined_at(labels[place], value, frame, roles, predict)
    },
    is_classifier = if (inherits(model, "mlm")) FALSE,
    n_samples = n_samples, resolution = resolution, bandwidth = bandwidth, adaptive = adaptive,
    random_state = send_seed(random_state)
  ))

  kept <- fitted$places
  is_named <- !is.null(roles$target) && identical(fitted$outputs, "prediction")
  structure(
    list(
      features = as_utf8(labels[kept]),
      outputs = if (is_named) roles$target else fitted$outputs,
      left_out = labels[-kept],
      n_unfitted = sum(counts == 0),
      is_classifier = fitted$draws$is_classifier,
      is_used = is_used[kept],
      is_logical = unname(vapply(candidates[kept], is.logical, NA)),
      levels = lapply(fitted$labels, function(found) as.character(unlist(found))),
      effects = fitted$effects,
      draws = fitted$draws
    ),
    class = "repcheck_certainty_map"
  )
}

verdict_function <- function(detector) {
  function(rows) {
    verdicts <- if (is.function(detector)) detector(rows) else stats::predict(detector, rows)
    # Python refuses NaN, whereas a logical NA would arrive as TRUE.
    if (holds_numbers(verdicts) && length(verdicts) && !anyNA(verdicts)) array(verdicts) else NaN
  }
}

#' Views and effects of a certainty map
#'
#' `certainty_view()` averages the map's predictions in the bins of one, two or more features. The
#' other features vary as they do in the data, so a feature that the model ignores shows a trend
#' if it is correlated with one that the model uses. `certainty_effect()` gives accumulated local
#' effects, which are flat for such a feature. Neither calls the model.
#'
#' @param map From [certainty_map()].
#' @param ...,feature Features, by name or by position in `map$features`.
#' @return A data frame with one row for each bin and output. It has a column for each feature
#'   (bin centres in original units, or levels), then `output`, and:
#'
#'   * `mean`, `stderr`: the mean prediction and its Monte Carlo error. `NaN` where unsupported.
#'   * `certainty`: the mean probability, and 0 where unsupported. A regression has none.
#'   * `support`: the density estimate's exact mass in the bin, counted in training rows. A bin is
#'     unsupported below an eighth of what one row at its centre would give.
#'   * `draws`: how many draws were averaged.
#'
#'   An effect has `effect`, centred on its mean over the rows, and `support`. A feature named like
#'   one of these columns gets an underscore after its name.
#' @references Apley and Zhu (2020), Visualizing the effects of predictor variables in black box
#'   supervised learning models. Journal of the Royal Statistical Society B 82.
#' @examples
#' map <- certainty_map(lm(mpg ~ wt, mtcars), mtcars, n_samples = 5000, resolution = 5)
#' certainty_view(map, "disp") # falls, since heavy cars have large engines
#' certainty_effect(map, "disp") # flat, since the model ignores it
#' @export
certainty_view <- function(map, ...) {
  places <- find_features(map, list(...))
  long <- call_python("certainty.view", draws = map$draws, places = send_vector(places))
  as_grid_frame(long, map, places, "repcheck_certainty_view")
}

#' @rdname certainty_view
#' @export
certainty_effect <- function(map, feature) {
  place <- find_features(map, list(feature))
  if (length(place) > 1) abort("An effect is of one feature. Ask for each in turn.")
  as_grid_frame(map$effects[[place]], map, place, "repcheck_certainty_effect")
}

find_features <- function(map, features) {
  if (!inherits(map, "repcheck_certainty_map")) {
    abort("map must come from certainty_map().", type_error)
  }
  features <- unname(do.call(c, c(list(list()), lapply(features, function(given) {
    as.list(if (is.factor(given)) as.character(given) else given)
  }))))
  call_python("certainty.find", names = send_vector(map$features), features = features)
}

as_grid_frame <- function(long, map, places, class) {
  kinds <- vapply(map$draws$columns[places], `[[`, "", "kind")
  bins <- lapply(seq_along(places), function(axis) {
    centers <- as.vector(long$centers[[axis]])[long$indices[[axis]]]
    if (kinds[axis] != "categories") {
      return(centers)
    }
    levels <- map$levels[[places[axis]]]
    labels <- levels[centers]
    if (map$is_logical[places[axis]]) as.logical(labels) else factor(labels, levels)
  })
  output <- factor(map$outputs[long$indices[[length(places) + 1]]], unique(map$outputs))
  names(bins) <- long$headings
  structure(
    list2DF(c(bins, list(output = output), lapply(long$fields, as.vector))),
    class = c(class, "data.frame"),
    features = map$features[places], kinds = kinds, is_classifier = map$is_classifier
  )
}

#' @export
print.repcheck_certainty_map <- function(x, ...) {
  line <- function(title, names) {
    if (length(names) > 12) names <- c(names[1:11], paste("and", length(names) - 11, "more"))
    if (length(names)) writeLines(strwrap(paste0(title, ": ", toString(names)), exdent = 2))
  }
  count <- function(number) format(number, big.mark = ",", scientific = FALSE)
  cat(
    "Certainty map of a ", if (x$is_classifier) "classifier" else "regression", ": ",
    count(length(x$draws$rows)), " draws around ", count(sum(x$draws$counts)), " rows\n",
    sep = ""
  )
  line(if (x$is_classifier) "Classes" else "Predicts", x$outputs)
  line("Features", x$features[x$is_used])
  line("Features that the model does not use", x$features[!x$is_used])
  line("Unused columns left out", x$left_out)
  if (x$n_unfitted) line("Rows left out, which the model did not fit", count(x$n_unfitted))
  invisible(x)
}
