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
#'   `plot()` gives a ggplot with a panel for each measure.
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
    plot(one, ...)
  })
  shape <- rev(grDevices::n2mfrow(length(x)))
  panel_plot(shape, function(theme) {
    Map(unname(figures), seq_along(x) - 1, f = function(figure, place) {
      drawn <- ggplot2::ggplotGrob(figure + theme)
      in_cell(drawn, 1 + place %/% shape[2], 1 + place %% shape[2], shape)
    })
  }) + ggplot2::theme_minimal()
}

stacked_measures <- function(x, table) {
  parts <- Map(x, names(x), f = function(one, label) {
    rows <- table(one)
    alike <- if (one$display$lower_is_alike) "lower" else "higher"
    data.frame(measure = rep(label, nrow(rows)), alike = rep(alike, nrow(rows)), rows)
  })
  do.call(rbind, unname(parts))
}
