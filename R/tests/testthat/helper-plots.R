# The grobs of a kind, such as "text", that reach a page.
drawn_grobs <- function(figure, kind, inches = 7) {
  withr::local_pdf(NULL, width = inches, height = inches)
  print(figure)
  grid::grid.force()
  within <- function(grob) {
    if (inherits(grob, kind)) list(grob) else do.call(c, lapply(unname(grob$children), within))
  }
  within(grid::grid.get("layout"))
}

drawn_labels <- function(figure, ...) {
  unlist(lapply(drawn_grobs(figure, "text", ...), function(text) as.character(text$label)))
}
