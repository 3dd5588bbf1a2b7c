#' Map where a model is certain, and where it has no data
#'
#' Draws points from a Gaussian kernel density estimate of the rows of `x`, and has the model
#' predict on them. [certainty_view()] then averages the predictions in bins.
#'
#' The model is called in batches, in the units and container of `x`. Factors, text, logical and
#' whole-number columns get only observed values, and by default so do repeated decimals. A missing
#' category is a level. Missing numbers have a bin of their own, if the model accepts them.
#'
#' If the model names its inputs, `x` may hold its response and other columns. The response is
#' dropped, and so is an unused column that cannot be mapped.
#'
#' If `x` is the data that the model was fitted to, rows that it did not fit (`subset`, missing
#' values, zero weight) are left out. So are, of any data, incomplete rows for which it predicts
#' `NA`. Whole-number weights, and the totals of a binomial
#' `cbind(successes, failures)`, count as that many rows. With other weights each row counts once.
#'
#' @param model A fitted model with a `predict()` method, or a function of a batch of rows. A
#'   vector of numbers is a regression, a matrix holds class probabilities with the classes as
#'   column names, and a factor counts as one vote. A model with a family is mapped on the response
#'   scale, and a classifier by its probabilities if it has any.
#' @param x The training rows: a data frame or a matrix.
#' @param n_samples The number of draws.
#' @param resolution The number of bins of a feature, and of steps of its effect.
#' @param bandwidth With `"auto"`, a row's kernel has as its standard deviation the lesser of 2% of
#'   the range and half the distance to its nearest 2% of rows. A number is a fixed standard
#'   deviation, as a share of each feature's range.
#' @param adaptive Whether later passes move draws to the rows that feed the noisiest bins.
#' @param outlier_detector A function, or an object with a `predict()` method, that gives `TRUE`
#'   or -1 for an outlier and `FALSE` or 1 otherwise. Outlying draws have a certainty of 0.
#' @param random_state A seed, or `NULL` to draw one from R's generator.
#' @param categorical Columns of `x`, by name or position, whose values are codes. Each value gets
#'   a bin.
#' @param predict_function A function of `(model, newdata)` to call in place of [predict()]. It
#'   returns what a function that is given as `model` would.
#' @return A `repcheck_certainty_map`, with the names of its `features` and `outputs` (the class
#'   labels), what it `shows` (`"probabilities"`, `"votes"` or `"values"`), the columns `left_out`,
#'   and the number of rows left out, `n_unfitted`. It is plain data that holds every feature's
#'   effect and no model, so it survives [saveRDS()].
#' @references The recipe is Latent Dimensionality Reduction (LDR), from the manual of the Python
#'   package ldr. The sampling is in the manner of Lepage (1978), A new algorithm for adaptive
#'   multidimensional integration. Journal of Computational Physics 27.
#' @seealso [certainty_importance()], [plot.repcheck_certainty_map()]
#' @examples
#' model <- glm(factor(am, labels = c("automatic", "manual")) ~ log(wt) + factor(cyl),
#'   family = binomial, data = mtcars
#' )
#' map <- certainty_map(model, mtcars, n_samples = 5000)
#' map
#' certainty_view(map, "cyl")
#' @export
certainty_map <- function(model, x, n_samples = 50000, resolution = 50, bandwidth = "auto",
                          adaptive = TRUE, outlier_detector = NULL, random_state = 0,
                          categorical = NULL, predict_function = NULL) {
  if (!is.null(outlier_detector)) check_can_predict(outlier_detector, "outlier_detector")
  job <- read_model(model, x, predict_function)
  frame <- job$frame
  roles <- job$roles
  declared <- call_python(
    "certainty.find_declared",
    names = send_vector(as.character(names(frame))), categorical = as_features(list(categorical))
  )
  as_levels <- seq_along(frame) %in% unlist(declared) | names(frame) %in% roles$as_levels
  mapped <- which(!names(frame) %in% roles$dropped)
  candidates <- as.list(frame)[mapped]
  labels <- as.character(names(candidates))
  is_used <- is.null(roles$used) | labels %in% roles$used

  caught <- new.env()
  carried <- intersect(roles$needed, names(frame))
  on_batch <- function(action, conditions = caught) {
    guarded(conditions, function(batch) {
      batch$places <- mapped[batch$places]
      action(drawn_frame(batch, frame, carried))
    })
  }
  send_predictions <- function(rows) {
    result <- unwrapped(job$predict(rows))
    caught$has_votes <- is.factor(result)
    send_matrix(as_predictions(result))
  }
  detect <- verdict_function(outlier_detector)
  fitted <- with_caught_conditions(caught, call_python(
    "certainty.fit",
    columns = unname(Map(send_column, candidates, labels, is_used, as_levels[mapped])),
    counts = array(job$counts[job$counts > 0]),
    data_name = if (all(job$counts > 0)) "x" else "the fitted rows of x",
    predict = on_batch(send_predictions),
    try_predict = on_batch(send_predictions, conditions = new.env()),
    detect = if (!is.null(outlier_detector)) {
      on_batch(function(rows) detect(in_container_of(job$x, rows)))
    },
    is_defined = if (!is.null(roles$used)) {
      function(place, value) is_defined_at(labels[place], value, frame, roles, job$predict)
    },
    is_classifier = job$is_classifier,
    n_samples = n_samples, resolution = resolution, bandwidth = bandwidth, adaptive = adaptive,
    random_state = send_seed(random_state)
  ))

  kept <- fitted$places
  is_classifier <- fitted$draws$is_classifier
  is_named <- !is.null(roles$target) && identical(fitted$outputs, "prediction")
  structure(
    list(
      features = as_utf8(labels[kept]),
      outputs = if (is_named) roles$target else fitted$outputs,
      shows = if (!is_classifier) "values" else if (caught$has_votes) "votes" else "probabilities",
      left_out = c(labels[-kept], roles$unknown),
      n_unfitted = sum(job$counts == 0),
      is_classifier = is_classifier,
      is_used = is_used[kept],
      is_logical = unname(vapply(candidates[kept], is.logical, NA)),
      levels = lapply(fitted$labels, function(found) as.character(unlist(found))),
      effects = fitted$effects,
      draws = fitted$draws
    ),
    class = "repcheck_certainty_map"
  )
}

# The rows that the model fitted as a `frame`, and how to `predict` on a frame of draws.
read_model <- function(model, x, predict_function) {
  is_given <- !is.null(predict_function)
  if (!is_given) check_can_predict(model, "model")
  frame <- as_column_frame(x)
  roles <- column_roles(model, frame)
  if (is_given && !all(roles$used %in% names(frame))) { # the function makes the model's inputs
    roles <- response_roles(model)
  }
  check_roles(roles, frame)
  counts <- if (is.null(roles$used)) rep(1, nrow(frame)) else case_counts(model, frame, roles)
  if (any(counts == 0)) frame <- frame[counts > 0, , drop = FALSE]
  input <- model_input(x, frame, if (!is_given) roles)
  predict <- if (is_given) {
    users_prediction(model, predict_function)
  } else {
    prediction_function(model, input(utils::head(frame)))
  }
  lost <- unpredicted(frame, roles$used, function(rows) predict(input(rows)))
  counts[which(counts > 0)[lost]] <- 0
  if (length(lost)) frame <- frame[-lost, , drop = FALSE]
  list(
    x = if (isFALSE(roles$by_position)) frame else x, frame = frame, roles = roles, counts = counts,
    predict = function(rows) predict(input(rows)), is_classifier = attr(predict, "is_classifier")
  )
}

verdict_function <- function(detector) {
  function(rows) {
    verdicts <- if (is.function(detector)) detector(rows) else stats::predict(detector, rows)
    # Python refuses NaN, whereas a logical NA would arrive as TRUE.
    if (holds_numbers(verdicts) && length(verdicts) && !anyNA(verdicts)) array(verdicts) else NaN
  }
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
  line("Shows", x$shows)
  line(if (x$is_classifier) "Classes" else "Predicts", x$outputs)
  line("Features", x$features[x$is_used])
  line("Features that the model does not use", x$features[!x$is_used])
  line("Unused columns left out", x$left_out)
  if (x$n_unfitted) line("Rows left out, not fitted or not predicted", count(x$n_unfitted))
  invisible(x)
}
