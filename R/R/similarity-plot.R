#' Plot similarity scores
#'
#' @param x A result of [similarity()].
#' @param kind `"heatmap"` marks the cells that are not above chance. `"map"` places the matrices
#'   in two dimensions, similar ones close together; it needs a result made without `other`.
#' @param ... Ignored.
#' @return A ggplot.
#' @examples
#' result <- similarity(as.list(USArrests), measure = "cca", permutations = 99)
#' plot(result)
#' plot(result, kind = "map")
#' @export
plot.repcheck_similarity <- function(x, kind = "heatmap", ...) {
  kinds <- list(heatmap = similarity_heatmap, map = similarity_map)
  kinds[[choose_option("kind", kind, names(kinds))]](x)
}

similarity_heatmap <- function(x) {
  limits <- range(0, x$values, if (x$display$bounded) 1, finite = TRUE)
  if (isTRUE(x$display$lower_is_alike)) limits <- rev(limits)
  marked <- c(!x$above_chance & !is.na(x$values))
  crossed <- max(dim(x$values)) <= most_labels
  nudge <- if (max(dim(x$values)) <= most_numbered) 0.32 else 0
  figure <- score_heatmap(x$values, x$row_labels, x$column_labels, limits)
  marks <- if (crossed) {
    place <- ggplot2::aes(.data$column + nudge, .data$row - nudge, colour = .data$ink)
    ggplot2::geom_point(place, figure$data[marked, ], shape = 4)
  } else {
    ggplot2::geom_tile(data = figure$data[marked, ], fill = "white", width = 1, height = 1)
  }
  figure + marks + ggplot2::labs(
    title = x$display$title, subtitle = paste(if (crossed) "x:" else "White:", x$display$criterion),
    x = NULL, y = NULL
  )
}

similarity_map <- function(x) {
  layout <- call_python(
    "similarity.layout",
    values = x$values, symmetric = x$symmetric, are_distances = isTRUE(x$display$lower_is_alike)
  )
  points <- data.frame(
    x = layout$coordinates[, 1], y = layout$coordinates[, 2], place = seq_along(x$row_labels)
  )
  points <- points[!is.na(points$x), ]
  ggplot2::ggplot(points, ggplot2::aes(.data$x, .data$y)) +
    ggplot2::geom_point(ggplot2::aes(fill = .data$place), shape = 21, size = 3) +
    ggplot2::geom_text(
      ggplot2::aes(label = .data$text), merge(points, thinned_labels(x$row_labels)),
      vjust = -1, size = 3, check_overlap = TRUE
    ) +
    ggplot2::scale_fill_viridis_c(guide = "none") +
    ggplot2::coord_equal(
      xlim = c(-1.3, 1.3) * max(abs(points[1:2])), ylim = c(-1.3, 1.3) * max(abs(points[1:2]))
    ) +
    ggplot2::labs(
      title = paste0(x$display$title, ": closer is more alike"),
      x = sprintf("axis 1 (%.0f%% of the spread)", 100 * layout$shares[1]),
      y = sprintf("axis 2 (%.0f%%)", 100 * layout$shares[2])
    ) +
    ggplot2::theme_minimal()
}
