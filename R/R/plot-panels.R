# One ggplot of panels that facets could not join, since each has scales and legends of its own.

# `draw(theme)` gives the grobs of a grid of that `shape`. It is called as the plot is drawn, with
# whatever theme has been added by then, which ggplot2 shows to a coordinate system.
panel_plot <- function(shape, draw) {
  ggplot2::ggplot() + ggplot2::ggproto(NULL, ggplot2::coord_cartesian(clip = "off"),
    render_bg = function(panel_params, theme) {
      do.call(grid::grobTree, draw(theme + smaller_text(theme$text$size / sqrt(max(shape) / 1.4))))
    },
    render_fg = function(panel_params, theme) grid::nullGrob()
  )
}

smaller_text <- function(size) {
  relative <- function(part) ggplot2::element_text(size = ggplot2::rel(part), inherit.blank = TRUE)
  ggplot2::theme(
    text = ggplot2::element_text(size = size), plot.title = relative(1),
    plot.subtitle = relative(0.8), plot.title.position = "plot", legend.title = relative(0.8),
    legend.key.size = grid::unit(1.1 * size, "pt"), legend.margin = ggplot2::margin(),
    legend.spacing = grid::unit(size / 2, "pt"), legend.background = ggplot2::element_blank()
  )
}

# Rows count from the top of a grid of that `shape`.
in_cell <- function(grob, row, column, shape, width = 1) {
  grid::grobTree(grob, vp = grid::viewport(
    (column - 1) / shape[2], 1 - row / shape[1], width / shape[2], 1 / shape[1],
    just = c(0, 0)
  ))
}
