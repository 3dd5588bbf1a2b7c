#' Plot similarity scores
#'
#' @param x A result of [similarity()].
#' @param kind `"heatmap"` marks the cells that are not above chance. `"map"` places the matrices
#'   in two dimensions, similar ones close together; it needs a result made without `other`.
#'   `"curve"` shows several matrices against one, or else the first of `mats` with the first of
#'   `other`, and so on, with intervals.
#' @param ... Ignored.
#' @param groups For the map, one label for each matrix, which gives its colour.
#' @param paths For the map, `TRUE` joins the matrices of each group in their order, as for
#'   checkpoints. With one label for each matrix, it joins those that share one.
#' @return A ggplot.
#' @examples
#' result <- similarity(as.list(USArrests), measure = "cca", permutations = 99)
#' plot(result)
#' plot(result, kind = "map", groups = c("crime", "crime", "people", "crime"))
#' @export
plot.repcheck_similarity <- function(x, kind = "heatmap", ..., groups = NULL, paths = FALSE) {
  kind <- choose_option("kind", kind, c("heatmap", "map", "curve"))
  has_marks <- !is.null(groups) || !isFALSE(paths)
  if (has_marks || kind == "curve") {
    call_python(
      "similarity.check",
      kind = kind, one_set = is_one_set(x), shape = dim(x$values), has_marks = has_marks
    )
  }
  switch(kind,
    heatmap = similarity_heatmap(x),
    map = similarity_map(x, groups, paths),
    curve = similarity_curve(x)
  )
}

similarity_heatmap <- function(x) {
  limits <- range(0, x$values, if (x$display$bounded) 1, finite = TRUE)
  if (isTRUE(x$display$lower_is_alike)) limits <- rev(limits)
  marked <- c(falls_short(x))
  crossed <- max(dim(x$values)) <= 40
  nudge <- if (max(dim(x$values)) <= most_numbered) 0.32 else 0
  figure <- score_heatmap(x$values, x$row_labels, x$column_labels, limits)
  marks <- if (crossed) {
    place <- ggplot2::aes(.data$column + nudge, .data$row - nudge, colour = .data$ink)
    ggplot2::geom_point(place, figure$data[marked, ], shape = 4, size = 1.2)
  } else {
    ggplot2::geom_tile(data = figure$data[marked, ], fill = "white", width = 1, height = 1)
  }
  figure + marks + ggplot2::labs(
    title = wrapped(x$display$title),
    subtitle = if (any(marked)) marks_key(x, if (crossed) "x:" else "White:"),
    x = NULL, y = NULL
  )
}

marks_key <- function(x, mark) wrapped(paste(mark, x$display$criterion))

# Scores in their order, above a dashed line for chance.
score_lines <- function(scores, chance, name) {
  points <- data.frame(
    place = seq_along(scores), value = c(scores, chance),
    line = factor(rep(c(name, "chance"), each = length(scores)), c(name, "chance"))
  )
  shown <- ggplot2::aes(.data$place, .data$value, colour = .data$line)
  lines <- ggplot2::geom_line(ggplot2::aes(linetype = .data$line), na.rm = TRUE)
  ggplot2::ggplot(points, shown) +
    (if (length(scores) > 1) lines) +
    ggplot2::geom_point(ggplot2::aes(shape = .data$line), na.rm = TRUE) +
    ggplot2::scale_colour_manual(NULL, values = c("#1f77b4", "grey30")) +
    ggplot2::scale_linetype_manual(NULL, values = c("solid", "dashed")) +
    ggplot2::scale_shape_manual(NULL, values = c(16, 95)) +
    ggplot2::theme_minimal()
}

similarity_curve <- function(x) {
  curve <- call_python(
    "similarity.curve", rows = send_vector(x$row_labels), columns = send_vector(x$column_labels)
  )
  cells <- cell_table(x, curve$cells)
  cells$place <- seq_len(nrow(cells))
  cells$line <- "score"
  marked <- cells[t(falls_short(x))[curve$cells], ]
  ends <- ggplot2::aes(ymin = .data$lower, ymax = .data$upper)
  intervals <- ggplot2::geom_linerange(ends, cells, na.rm = TRUE, show.legend = FALSE)
  no_legend <- ggplot2::guides(colour = "none", linetype = "none", shape = "none")
  score_lines(cells$value, cells$chance, "score") +
    (if (!is.null(cells$lower)) intervals) +
    ggplot2::geom_point(data = marked, shape = 4, size = 4, colour = "black") +
    label_axis("x", curve$labels) +
    (if (isFALSE(x$display$has_chance)) no_legend) +
    ggplot2::labs(
      title = wrapped(x$display$title), subtitle = if (nrow(marked)) marks_key(x, "x:"),
      x = curve$title, y = "score"
    )
}

similarity_map <- function(x, groups, paths) {
  layout <- call_python(
    "similarity.layout",
    values = x$values, symmetric = x$symmetric, are_distances = isTRUE(x$display$lower_is_alike),
    names = send_vector(x$row_labels), groups = send_matrix_labels(groups),
    paths = if (rlang::is_bool(paths)) paths else send_matrix_labels(paths)
  )
  points <- data.frame(
    x = layout$coordinates[, 1], y = layout$coordinates[, 2], path = layout$path,
    text = shortened(x$row_labels)
  )
  is_grouped <- !is.null(layout$groups)
  points$shade <- if (is_grouped) {
    factor(layout$group, labels = layout$groups)
  } else {
    seq_len(nrow(points))
  }
  points <- points[!is.na(points$x), ]
  joined <- points[points$path > 0 & points$path %in% points$path[duplicated(points$path)], ]
  ends <- function(values) mean(range(values)) + c(-0.7, 0.7) * max(diff(range(values)), span / 2)
  named <- ggplot2::aes(label = .data$text, colour = NULL)
  span <- max(diff(range(points$x)), diff(range(points$y)))
  ggplot2::ggplot(points, ggplot2::aes(.data$x, .data$y, colour = .data$shade)) +
    ggplot2::geom_point(size = if (nrow(points) > 20) 2 else 3) +
    (if (!are_too_many(points$text)) point_labels(named)) +
    (if (nrow(joined)) map_paths(joined)) +
    (if (!is_grouped) ggplot2::scale_colour_viridis_c(guide = "none", end = 0.9)) +
    ggplot2::coord_equal(xlim = ends(points$x), ylim = ends(points$y)) +
    ggplot2::labs(
      title = wrapped(paste0(x$display$title, ": closer is more alike")),
      subtitle = if (nrow(joined)) "A square starts each path", colour = NULL,
      x = sprintf("axis 1 (%.0f%% of the spread)", 100 * layout$shares[1]),
      y = sprintf("axis 2 (%.0f%%)", 100 * layout$shares[2])
    ) +
    ggplot2::theme_minimal()
}

map_paths <- function(joined) {
  starts <- joined[!duplicated(joined$path), ]
  list(
    ggplot2::geom_path(ggplot2::aes(group = .data$path), joined, show.legend = FALSE),
    ggplot2::geom_point(data = starts, shape = 0, size = 4, show.legend = FALSE)
  )
}
