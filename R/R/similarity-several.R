#' Several measures at once
#'
#' With a vector or list as its `measure`, [similarity()] gives a list of class
#' `repcheck_similarities`: a result for each measure, by its name or by its label in that vector.
#' The measures share their preparation. Each gets the options that it has, and a function of your
#' own gets none. Tests are corrected for all pairs within a measure, and not across measures.
#'
#' @param x,object A result of [similarity()] for several measures.
#' @param ... For `plot()`, the arguments of [plot.repcheck_similarity()]. The others ignore it.
#' @return `as.data.frame()` gives one long table, and `summary()` each matrix's most similar other
#'   one. Both start with the columns `measure` and `alike`, which is `"higher"` or `"lower"`.
#'   `plot()` draws a panel for each measure, and returns their list of ggplots invisibly.
#' @examples
#' parts <- list(sepal = iris[1:2], petal = iris[3:4])
#' result <- similarity(parts, measure = c("linear_cka", "gulp"), series = FALSE)
#' as.data.frame(result)
#' result$gulp
#' @export
as.data.frame.repcheck_similarities <- function(x, ...) stacked_measures(x, as.data.frame)

#' @rdname as.data.frame.repcheck_similarities
#' @export
summary.repcheck_similarities <- function(object, ...) stacked_measures(object, summary)

#' @rdname as.data.frame.repcheck_similarities
#' @export
print.repcheck_similarities <- function(x, ...) {
  writeLines(attr(x, "heading"))
  print_pairs(stacked_measures(x, pair_table))
  invisible(x)
}

#' @rdname as.data.frame.repcheck_similarities
#' @export
plot.repcheck_similarities <- function(x, ...) {
  figures <- Map(x, names(x), f = function(one, label) {
    one$display$title <- paste0(label, substring(one$display$title, nchar(one$measure) + 1))
    plot(one, ...) + ggplot2::theme(plot.title = ggplot2::element_text(size = 10))
  })
  shape <- grDevices::n2mfrow(length(x))
  grid::grid.newpage()
  grid::pushViewport(grid::viewport(layout = grid::grid.layout(shape[2], shape[1])))
  on.exit(grid::popViewport())
  for (place in seq_along(x) - 1) {
    cell <- 1 + c(place %/% shape[1], place %% shape[1])
    within <- grid::viewport(layout.pos.row = cell[1], layout.pos.col = cell[2])
    print(figures[[place + 1]], vp = within)
  }
  invisible(figures)
}

stacked_measures <- function(x, table) {
  parts <- Map(x, names(x), f = function(one, label) {
    rows <- table(one)
    alike <- if (one$display$lower_is_alike) "lower" else "higher"
    data.frame(measure = rep(label, nrow(rows)), alike = rep(alike, nrow(rows)), rows)
  })
  do.call(rbind, unname(parts))
}
