consistency_colours <- c(
  score = "#0072B2", stability = "#E69F00", trouble = "#B2182B", shuffled = "grey30"
)

# R^2 has no lower bound, and one very bad score would flatten all others.
floored <- function(scores) pmax(scores, -1)

#' @rdname consistency
#' @export
plot.repcheck_consistency <- function(x, kind = "components", ...) {
  plots <- list(components = components_plot, runs = runs_plot)
  title <- sprintf("Consistency of %d runs (%s): %.3f", nrow(x$scores), x$indeterminacy, x$score)
  plots[[choose_option("kind", kind, names(plots))]](x) +
    ggplot2::labs(title = wrapped(title, 38))
}

unconverged_note <- function(x, mark = "") {
  if (x$n_unconverged) paste0(x$n_unconverged, " did not converge", mark)
}

most_bars <- 100
bins_per_unit <- 40

# Of sets of values up to 1, on the same bins.
histograms <- function(sets, colours) {
  values <- pmin(floored(unlist(sets, use.names = FALSE)), 1)
  table <- data.frame(value = values, set = factor(rep(names(sets), lengths(sets)), names(sets)))
  edges <- seq(floor(min(values, 0, na.rm = TRUE) * bins_per_unit), bins_per_unit) / bins_per_unit
  ggplot2::ggplot(table[!is.na(values), ], ggplot2::aes(.data$value, fill = .data$set)) +
    ggplot2::geom_histogram(breaks = edges, closed = "left", position = "identity", alpha = 0.6) +
    ggplot2::scale_fill_manual(NULL, values = unname(colours)) +
    ggplot2::theme_minimal() +
    ggplot2::theme(legend.position = "top")
}

components_plot <- function(x) {
  table <- as.data.frame(x)
  has_labels <- x$indeterminacy == "labels"
  thing <- if (has_labels) "cluster" else "component"
  key <- if (has_labels) "score (ARI)" else "score (R\u00b2)"
  if (nrow(table) > most_bars) {
    live <- table[!is.na(table$score), ]
    sets <- stats::setNames(list(live$score, live$stability), c(key, "stability"))
    titles <- ggplot2::labs(subtitle = unconverged_note(x), x = NULL, y = paste0(thing, "s"))
    return(histograms(sets, consistency_colours[1:2]) + titles)
  }
  table$place <- seq_len(nrow(table))
  points <- if (!is.null(table$stability)) {
    list(
      ggplot2::geom_point(
        ggplot2::aes(y = .data$stability, colour = "stability"),
        size = 2.5, na.rm = TRUE
      ),
      ggplot2::scale_colour_manual(NULL, values = consistency_colours[["stability"]])
    )
  }
  ggplot2::ggplot(table, ggplot2::aes(.data$place)) +
    ggplot2::geom_col(ggplot2::aes(y = floored(.data$score), fill = key), na.rm = TRUE) +
    ggplot2::scale_fill_manual(NULL, values = consistency_colours[["score"]]) +
    points +
    label_axis("x", table$component) +
    ggplot2::expand_limits(y = 0:1) +
    ggplot2::labs(subtitle = unconverged_note(x), x = thing, y = NULL) +
    ggplot2::theme_minimal() +
    ggplot2::theme(legend.position = "top")
}

runs_plot <- function(x) {
  labels <- x$labels
  if (x$n_unconverged) labels <- paste0(labels, ifelse(x$converged, "", "*"))
  score_heatmap(x$scores, labels, labels, 0:1) +
    ggplot2::coord_equal() +
    ggplot2::labs(x = "predicted run", y = "predicting run", subtitle = unconverged_note(x, " (*)"))
}

#' @rdname consistency_curve
#' @export
plot.repcheck_curve <- function(x, ...) {
  values <- as.data.frame(x)[[1]]
  # Whole numbers stand at their value. Others, often powers of ten or text, stand in a row.
  whole <- is.numeric(values) && isTRUE(all(values %% 1 == 0))
  line <- data.frame(
    place = if (whole) values else seq_along(values),
    score = floored(x$scores),
    lowest = floored(vapply(x$pair_scores, min, double(1))),
    highest = floored(vapply(x$pair_scores, max, double(1))),
    mark = ifelse(x$n_unconverged > 0, paste0(x$n_unconverged, "*"), "")
  )
  dots <- data.frame(place = rep(line$place, lengths(x$stability)), index = unlist(x$stability))
  keys <- c("score, range of pairs", "stability of a component")
  ggplot2::ggplot(line, ggplot2::aes(.data$place, .data$score)) +
    ggplot2::geom_ribbon(
      ggplot2::aes(ymin = .data$lowest, ymax = .data$highest),
      fill = consistency_colours[["score"]], alpha = 0.15
    ) +
    ggplot2::geom_line(colour = consistency_colours[["score"]]) +
    ggplot2::geom_point(ggplot2::aes(colour = keys[1]), shape = 15, size = 2.5) +
    ggplot2::geom_point(ggplot2::aes(y = .data$index, colour = keys[2]), dots, alpha = 0.7) +
    ggplot2::geom_text(
      ggplot2::aes(y = 1.05, label = .data$mark),
      colour = consistency_colours[["trouble"]]
    ) +
    ggplot2::scale_colour_manual(values = stats::setNames(consistency_colours[1:2], keys)) +
    label_axis("x", values, places = line$place) +
    ggplot2::expand_limits(y = 0) +
    ggplot2::labs(
      title = paste("Consistency by", x$param_name), x = x$param_name, y = NULL, colour = NULL,
      subtitle = if (any(x$n_unconverged > 0)) "* runs that did not converge"
    ) +
    ggplot2::theme_minimal() +
    ggplot2::theme(legend.position = "top")
}
