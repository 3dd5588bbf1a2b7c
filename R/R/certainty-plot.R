#' Plot a certainty map, a view, an effect or the features' importance
#'
#' A view of one feature gives a curve for each class, with 95% error bands and the data's support
#' beneath. A view of two gives a heatmap. A map gives a matrix of both. Bins without support are
#' grey, a colour that no probability has.
#'
#' @param x From [certainty_map()], [certainty_view()], [certainty_effect()] or
#'   [certainty_importance()].
#' @param y,... For a map, features by name or position. Without any, the three most important.
#'   Not used otherwise.
#' @param output One class to show. Without it, a heatmap shows the second of two classes, or the
#'   certainty of the most probable of more.
#' @param bins As in [certainty_view()].
#' @return A ggplot.
#' @examples
#' model <- glm(am ~ wt + hp, binomial, mtcars)
#' map <- certainty_map(model, mtcars, n_samples = 5000, bandwidth = 0.05)
#' plot(map, "wt", "hp")
#' plot(certainty_view(map, "wt"))
#' plot(certainty_effect(map, "hp"))
#' @export
plot.repcheck_certainty_map <- function(x, y = NULL, ..., output = NULL, bins = "auto") {
  places <- if (length(c(y, ...))) {
    find_features(x, list(y, ...))
  } else {
    call_python("certainty.most_important", found = x$effects)
  }
  if (length(places) == 1) {
    return(plot(certainty_view(x, places, bins = bins), output = output))
  }
  cells <- which(lower.tri(diag(length(places))), arr.ind = TRUE)
  pairs <- views_of(x, lapply(seq_len(nrow(cells)), function(k) places[rev(cells[k, ])]), bins)
  limits <- range(unlist(lapply(pairs, function(view) heatmap_cells(view, output)$limits)))
  curves <- lapply(views_of(x, as.list(places), bins), certainty_curves, NULL)
  heatmaps <- lapply(pairs, certainty_heatmap, output, limits)
  panel_matrix(curves, heatmaps, cells) + binned_title()
}

#' @rdname plot.repcheck_certainty_map
#' @export
plot.repcheck_certainty_view <- function(x, y = NULL, ..., output = NULL) {
  count <- length(grid_features(x))
  if (count > 2) {
    abort(paste(
      "A view of", count, "features cannot be drawn. plot() of the map shows them in pairs."
    ))
  }
  drawn <- if (count == 1) certainty_curves(x, output) else certainty_heatmap(x, output)
  drawn + binned_title()
}

#' @rdname plot.repcheck_certainty_map
#' @export
plot.repcheck_certainty_effect <- function(x, y = NULL, ..., output = NULL) {
  axis <- grid_axis(x, 1)
  data <- curve_data(x, axis, output, x$effect)
  limits <- range(data$value, 0, na.rm = TRUE)
  curve_canvas(x, axis, data, limits) +
    ggplot2::geom_hline(yintercept = 0, colour = "grey60") +
    curve_marks(axis, data) +
    ggplot2::labs(
      y = paste("Change in", if (attr(x, "is_classifier")) "probability" else "prediction"),
      title = "Accumulated local effect", subtitle = "Other features are held fixed"
    )
}

#' @rdname plot.repcheck_certainty_map
#' @export
plot.repcheck_certainty_importance <- function(x, y = NULL, ...) {
  ranked_bars(x$feature, x$importance, "features") +
    ggplot2::labs(x = "Importance (SD of the effect)") +
    certainty_theme()
}

okabe_ito <- c("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
no_data_fill <- "grey88"

binned_title <- function() {
  ggplot2::labs(title = "Binned mean predictions", subtitle = "Other features vary as in the data")
}

certainty_theme <- function() {
  ggplot2::theme_bw() + ggplot2::theme(panel.grid = ggplot2::element_blank())
}

curve_data <- function(grid, axis, output, values) {
  estimate <- if (is.null(grid[["mean"]])) values else grid[["mean"]]
  data <- data.frame(
    axis$bins, output = grid$output,
    value = ifelse(is.na(estimate), NA_real_, values), mean = estimate, support = grid$support,
    margin = if (is.null(grid[["stderr"]])) 0 else 1.96 * grid$stderr
  )
  # One group for each unbroken stretch, so that no line crosses a gap.
  data$stretch <- paste(as.integer(data$output), cumsum(is.na(estimate) | !data$is_joined))
  shown <- data$stretch[!is.na(estimate)]
  data$is_alone <- !data$stretch %in% shown[duplicated(shown)]
  if (is.null(output)) data else data[data$output == chosen_output(levels(grid$output), output), ]
}

# The scales, the unsupported bins, and the support in a strip below `limits`.
curve_canvas <- function(grid, axis, data, limits) {
  if (limits[1] == limits[2]) limits <- limits + c(-0.05, 0.05) * max(abs(limits), !limits[1])
  strip <- 0.15 * diff(limits)
  bins <- data[!duplicated(data$at), ]
  bins$top <- limits[1] - strip * (1.2 - sqrt(bins$support / max(bins$support)))
  classes <- levels(grid$output)
  colours <- if (length(classes) > 7) grDevices::hcl.colors(length(classes)) else okabe_ito
  colours <- colours[seq_along(classes)]
  ggplot2::ggplot(data[!is.na(data$value), ], ggplot2::aes(x = .data$at)) +
    ggplot2::geom_rect(
      ggplot2::aes(xmin = .data$from, xmax = .data$to, alpha = "No data"),
      bins[is.na(bins$value), ],
      ymin = -Inf, ymax = Inf, fill = no_data_fill, inherit.aes = FALSE
    ) +
    ggplot2::geom_rect(
      ggplot2::aes(
        xmin = .data$at - .data$bar / 2, xmax = .data$at + .data$bar / 2,
        ymin = limits[1] - 1.2 * strip, ymax = .data$top, alpha = "Support (square root)"
      ),
      bins,
      # An outline keeps the thin bars of crowded quantiles in sight.
      fill = "grey55", colour = if (axis$is_regular) NA else "grey55", linewidth = 0.2,
      inherit.aes = FALSE
    ) +
    ggplot2::expand_limits(x = range(data$from, data$to), y = limits) +
    axis$divider +
    axis$scale +
    ggplot2::scale_y_continuous(guide = fitting_axis(), breaks = function(range) {
      Filter(function(tick) tick >= limits[1], pretty(limits))
    }) +
    ggplot2::scale_alpha_manual(NULL, values = c(1, 1)) +
    ggplot2::scale_colour_manual(NULL,
      values = colours, limits = classes, breaks = as.character(unique(data$output)),
      aesthetics = c("colour", "fill"), guide = ggplot2::guide_legend(order = 1)
    ) +
    certainty_theme()
}

curve_marks <- function(axis, data) {
  data <- data[!is.na(data$value), ]
  mapping <- ggplot2::aes(y = .data$value, colour = .data$output, group = .data$stretch)
  size <- if (axis$kind %in% c("levels", "categories")) 2 else 1.2
  list(
    ggplot2::geom_line(mapping, data[!data$is_alone, ], linewidth = 0.7),
    ggplot2::geom_point(mapping, data[data$is_alone | !axis$is_regular, ], size = size)
  )
}

certainty_curves <- function(view, output) {
  is_classifier <- attr(view, "is_classifier")
  axis <- grid_axis(view, 1)
  data <- curve_data(view, axis, output, if (is_classifier) view$certainty else view$mean)
  bounds <- if (is_classifier) c(0, 1) else c(-Inf, Inf)
  data$lower <- pmax(data$mean - data$margin, bounds[1])
  data$upper <- pmin(data$mean + data$margin, bounds[2])
  limits <- if (is_classifier) bounds else range(data$lower, data$upper, na.rm = TRUE)
  shown <- data[!is.na(data$value), ]
  is_banded <- !shown$is_alone & axis$kind != "levels"
  bar <- band <- ggplot2::aes(ymin = .data$lower, ymax = .data$upper, group = .data$stretch)
  bar$colour <- band$fill <- ggplot2::aes(fill = .data$output)$fill
  errors <- list(
    ggplot2::geom_ribbon(band, shown[is_banded, ], alpha = 0.25),
    ggplot2::geom_linerange(bar, shown[!is_banded, ],
      alpha = 0.3, linewidth = 3, show.legend = FALSE
    )
  )
  has_rejections <- any(data$value != data$mean, na.rm = TRUE)
  kept <- ggplot2::aes(y = .data$mean, colour = .data$output)
  curve_canvas(view, axis, data, limits) + errors +
    (if (has_rejections) ggplot2::geom_point(kept, shape = 4, size = 1, show.legend = FALSE)) +
    curve_marks(axis, data) +
    ggplot2::labs(
      y = if (is_classifier) "Certainty" else "Mean prediction",
      caption = paste0("Bands: 95% sampling error", if (has_rejections) ". Crosses: outliers kept")
    )
}

# What a heatmap colours: one row for each bin, the scale's name and its limits.
heatmap_cells <- function(view, output) {
  is_classifier <- attr(view, "is_classifier")
  classes <- levels(droplevels(view$output))
  cells <- data.frame(
    x = grid_axis(view, 1)$bins, y = grid_axis(view, 2)$bins,
    value = ifelse(is.na(view$mean), NA_real_, if (is_classifier) view$certainty else view$mean)
  )
  if (is_classifier && is.null(output) && length(classes) > 2) {
    cells <- cells[order(cells$value, decreasing = TRUE), ]
    cells <- cells[!duplicated(cells[c("x.at", "y.at")]), ]
    return(list(cells = cells, name = "Certainty of the\nmost probable class", limits = c(0, 1)))
  }
  if (is.null(output)) output <- classes[if (is_classifier) length(classes) else 1]
  cells <- cells[view$output == chosen_output(levels(view$output), output), ]
  if (is_classifier) {
    return(list(cells = cells, name = paste0("Certainty of\n", output), limits = c(0, 1)))
  }
  list(cells = cells, name = paste0("Mean\n", output), limits = range(cells$value, na.rm = TRUE))
}

certainty_heatmap <- function(view, output, limits = NULL) {
  shown <- heatmap_cells(view, output)
  across <- grid_axis(view, 1)
  up <- grid_axis(view, 2)
  is_empty <- is.na(shown$cells$value)
  tile <- ggplot2::aes(
    xmin = .data$x.from, xmax = .data$x.to, ymin = .data$y.from, ymax = .data$y.to
  )
  no_data <- ggplot2::aes(alpha = "No data")
  ggplot2::ggplot(shown$cells, tile) +
    ggplot2::geom_rect(no_data, shown$cells[is_empty, ], fill = no_data_fill) +
    ggplot2::geom_rect(ggplot2::aes(fill = .data$value), shown$cells[!is_empty, ]) +
    across$divider + up$divider +
    across$scale + up$scale +
    ggplot2::scale_fill_viridis_c(shown$name,
      limits = if (is.null(limits)) shown$limits else limits,
      oob = clamped,
      guide = ggplot2::guide_colourbar(order = 1)
    ) +
    ggplot2::scale_alpha_manual(NULL, values = 1) +
    certainty_theme()
}

# Curves on the diagonal, heatmaps in the `cells` below it, and the legends above.
panel_matrix <- function(curves, heatmaps, cells) {
  shape <- rep(length(curves), 2)
  rows <- c(seq_along(curves), cells[, 1])
  columns <- c(seq_along(curves), cells[, 2])
  has_gaps <- vapply(heatmaps, function(panel) anyNA(panel$data$value), NA)
  keyed <- list(curves[[1]] + ggplot2::guides(alpha = "none"), heatmaps[[which.max(has_gaps)]])
  panel_plot(shape, function(theme) {
    drawn <- function(panel, legend) {
      ggplot2::ggplotGrob(panel + ggplot2::labs(caption = NULL) + theme + ggplot2::theme(
        legend.position = legend,
        axis.text.x = narrow_labels(panel, "x", shape[1], theme),
        axis.text.y = narrow_labels(panel, "y", shape[1], theme)
      ))
    }
    panels <- lapply(c(curves, heatmaps), drawn, "none")
    for (column in unique(columns)) {
      widths <- do.call(grid::unit.pmax, lapply(panels[columns == column], `[[`, "widths"))
      for (index in which(columns == column)) panels[[index]]$widths <- widths
    }
    legends <- if (!identical(theme$legend.position, "none")) {
      lapply(lapply(keyed, drawn, "right"), function(table) {
        table$grobs[[match("guide-box-right", table$layout$name)]]
      })
    }
    width <- min(1, (shape[1] - 1) / 2)
    c(
      Map(in_cell, panels, rows, columns, list(shape)),
      Map(in_cell, legends, 1, 2 + c(0, width), list(shape), width)
    )
  }) +
    ggplot2::labs(caption = paste0(curves[[1]]$labels$caption, ". Bars: support (square root)")) +
    certainty_theme()
}

# The long names of categories would leave a small panel no room, so they get a third of it.
narrow_labels <- function(panel, axis, count, theme) {
  labels <- panel$scales$get_scales(axis)$labels
  points <- 72 * min(grDevices::dev.size()) / count / 3
  size <- points / (0.6 * max(1, if (is.character(labels)) nchar(labels)))
  ggplot2::element_text(size = if (size < 0.8 * theme$text$size) size, inherit.blank = TRUE)
}
