#' Views and effects of a certainty map
#'
#' `certainty_view()` averages the map's predictions in the bins of one, two or more features. The
#' other features vary as they do in the data, so a feature that the model ignores shows a trend
#' if it is correlated with one that the model uses. `certainty_effect()` gives accumulated local
#' effects, which step between a feature's quantiles and are flat for such a feature.
#' `as.data.frame()` stacks every view of one feature. None of them calls the model.
#'
#' @param map,x From [certainty_map()].
#' @param ...,feature Features, by name or by position in `map$features`.
#' @param bins `"regular"`, or `"quantile"` for bins with about as many rows each, which suits a
#'   skewed feature. `"auto"` gives those to the features that are very skewed.
#' @param row.names,optional Not used.
#' @return A data frame with one row for each bin and output. It has a column for each feature
#'   (bin centres in original units, or levels, and `NA` for missing values), then `output`, and:
#'
#'   * `mean`, `stderr`: the mean prediction and its Monte Carlo error. `NaN` where unsupported.
#'   * `certainty`: the mean probability, and 0 where unsupported. A regression has none.
#'   * `support`: the density estimate's exact mass in the bin, counted in training rows. A bin is
#'     unsupported below an eighth of what a lone row at its centre would give.
#'   * `draws`: how many draws were averaged.
#'
#'   An effect has `effect`, centred on its mean over the rows, and `support`. A feature named like
#'   one of these columns gets an underscore after its name. `as.data.frame()` starts with the
#'   columns `feature`, `value` (of a number) and `level` (of a category).
#' @references Apley and Zhu (2020), Visualizing the effects of predictor variables in black box
#'   supervised learning models. Journal of the Royal Statistical Society B 82.
#' @examples
#' map <- certainty_map(lm(mpg ~ wt, mtcars), mtcars, n_samples = 5000, resolution = 5)
#' certainty_view(map, "disp") # falls, since heavy cars have large engines
#' certainty_effect(map, "disp") # flat, since the model ignores it
#' @export
certainty_view <- function(map, ..., bins = "regular") {
  places <- find_features(map, list(...))
  views_of(map, list(places), bins)[[1]]
}

# One view for each group of places, for which the draws cross to Python once.
views_of <- function(map, groups, bins) {
  longs <- call_python(
    "certainty.views",
    draws = map$draws, groups = lapply(groups, send_vector), bins = bins
  )
  Map(as_grid_frame, longs, list(map), groups, "repcheck_certainty_view")
}

#' @rdname certainty_view
#' @export
certainty_effect <- function(map, feature) {
  place <- find_features(map, list(feature))
  if (length(place) > 1) abort("An effect is of one feature. Ask for each in turn.")
  as_grid_frame(map$effects[[place]], map, place, "repcheck_certainty_effect")
}

#' @rdname certainty_view
#' @export
as.data.frame.repcheck_certainty_map <- function(x, row.names = NULL, # nolint: object_name_linter.
                                                 optional = FALSE, ..., bins = "regular") {
  blocks <- lapply(views_of(x, as.list(seq_along(x$features)), bins), function(view) {
    is_text <- attr(view, "kinds") == "categories"
    labels <- list(
      feature = attr(view, "features"), value = if (is_text) NA_real_ else view[[1]],
      level = if (is_text) as.character(view[[1]]) else NA_character_
    )
    c(lapply(labels, rep_len, nrow(view)), as.list(view)[-1])
  })
  list2DF(do.call(Map, c(list(c), blocks)))
}

#' Which features matter to a model?
#'
#' A feature's importance is the standard deviation over the rows of its accumulated local effect,
#' [certainty_effect()]. It is in the units of the predictions, and 0 for a feature that the model
#' ignores, however that is correlated with others.
#'
#' @param map From [certainty_map()].
#' @param output One class or output. Without it, the importance is the mean over all.
#' @return A data frame of `feature` and `importance`, the most important first. Its `plot()` is a
#'   ggplot with a bar for each of the first 30.
#' @examples
#' map <- certainty_map(lm(mpg ~ wt + hp, mtcars), mtcars, n_samples = 5000)
#' certainty_importance(map)
#' plot(certainty_importance(map))
#' @export
certainty_importance <- function(map, output = NULL) {
  check_is_map(map)
  place <- if (!is.null(output)) match(chosen_output(map$outputs, output), map$outputs)
  ranked <- call_python("certainty.importance", found = map$effects, output = place)
  structure(
    data.frame(feature = map$features[ranked$places], importance = as.vector(ranked$importance)),
    class = c("repcheck_certainty_importance", "data.frame")
  )
}

check_is_map <- function(map) {
  if (!inherits(map, "repcheck_certainty_map")) {
    abort("map must come from certainty_map().", type_error)
  }
}

chosen_output <- function(outputs, output) {
  if (!is.atomic(output) || length(output) != 1 || !output %in% outputs) {
    abort(paste0(
      "There is no output ", deparse1(output), ". The outputs are ",
      toString(dQuote(outputs, FALSE)), "."
    ))
  }
  as.character(output)
}

# One flat list of names and positions.
as_features <- function(features) {
  unname(do.call(c, c(list(list()), lapply(features, function(given) {
    as.list(if (is.factor(given)) as.character(given) else given)
  }))))
}

find_features <- function(map, features) {
  check_is_map(map)
  call_python("certainty.find", names = send_vector(map$features), features = as_features(features))
}

column_kinds <- function(map) vapply(map$draws$columns, `[[`, "", "kind")

as_grid_frame <- function(long, map, places, class) {
  kinds <- column_kinds(map)[places]
  kinds[unlist(long$kinds) == "quantiles"] <- "quantiles"
  bins <- lapply(seq_along(places), function(axis) {
    centers <- as.vector(long$centers[[axis]])[long$indices[[axis]]]
    if (kinds[axis] != "categories") {
      return(replace(centers, is.na(centers), NA))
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
