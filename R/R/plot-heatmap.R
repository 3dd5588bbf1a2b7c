# A matrix of scores as a picture, for similarity and for consistency.

most_numbered <- 14

# Bright is at limits[2]. The plot's data has each cell's `ink`, a colour that shows on it.
score_heatmap <- function(values, rows, columns, limits) {
  cells <- data.frame(row = c(row(values)), column = c(col(values)), value = c(values))
  cells$ink <- ifelse((cells$value - limits[1]) / diff(limits) > 0.55, "black", "white")
  shown <- cells[max(dim(values)) <= most_numbered & !is.na(cells$value), ]
  style <- c("%.2g", "%.2f", "%.3g", "%.2g")[1 + findInterval(max(limits), c(0.5, 10, 999))]
  styles <- ifelse(shown$value > -10, style, "%.2g")
  shown$text <- sub("^-0[.]00$", "0.00", sprintf(as.character(styles), shown$value))
  ggplot2::ggplot(cells, ggplot2::aes(.data$column, .data$row)) +
    ggplot2::geom_raster(ggplot2::aes(fill = .data$value)) +
    cell_text(ggplot2::aes(label = .data$text, colour = .data$ink), shown, ncol(values)) +
    ggplot2::scale_colour_identity() +
    ggplot2::scale_fill_viridis_c(NULL,
      limits = range(limits), direction = if (diff(limits) < 0) -1 else 1, na.value = "grey75",
      oob = clamped
    ) +
    label_axis("x", columns, expand = c(0, 0)) +
    label_axis("y", rows, expand = c(0, 0), transform = "reverse") +
    ggplot2::theme_minimal()
}

clamped <- function(values, range) pmin(pmax(values, range[1]), range[2])
