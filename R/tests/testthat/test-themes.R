test_that("a theme reaches all the text and every panel of every plot", {
  loud <- ggplot2::theme_bw(16, "serif") + ggplot2::theme(
    panel.background = ggplot2::element_rect(fill = "#123456"),
    legend.key = ggplot2::element_blank()
  )
  panels <- c(similarities = 2, ica = 2, certainty_map = 3)
  for (name in names(results)) {
    grobs <- drawn_grobs(autoplot(results[[name]]) + loud, c("text", "rect"))
    is_text <- vapply(grobs, inherits, NA, "text")
    families <- unlist(lapply(grobs[is_text], function(text) text$gp$fontfamily))
    # Before ggplot2 4, the text of a layer has no theme.
    expect_identical(setdiff(families, if (packageVersion("ggplot2") < "4") ""), "serif")
    fills <- unlist(lapply(grobs[!is_text], function(rect) rect$gp$fill))
    expect_equal(sum(fills == "#123456", na.rm = TRUE), max(1, panels[name], na.rm = TRUE))
  }
})

test_that("a map names points that lie on one another, and no name covers another", {
  copies <- stats::setNames(rep(as.list(trees), 10), paste("layer", 1:30))
  figure <- plot(similarity(copies, series = FALSE), "map") + ggplot2::theme_bw(16)
  text <- Find(function(text) "layer 1" %in% text$label, drawn_grobs(figure, "text"))
  expect_identical(text$label, names(copies))
  size <- text$gp$fontsize[1] * text$gp$cex / 72
  is_clear <- dist(as.numeric(text$x)) > 3 * size | dist(as.numeric(text$y)) > size
  expect_true(all(is_clear))
})

test_that("an axis names all of many matrices, however small the page", {
  named <- paste("layer", 1:300)
  figure <- score_heatmap(diag(300)[1:60, ], named[1:60], named, 0:1) + ggplot2::theme_bw(16)
  expect_identical(sum(drawn_labels(figure, inches = 4) %in% named), 360L)
  expect_warning(label_axis("x", paste("layer", 1:1001)), "1,000 names, so these 1,001")
})

test_that("the labels of a very long axis stand at their own places", {
  figure <- score_heatmap(diag(450), 1:450, 1:450, 0:1)
  ticks <- ggplot2::get_guide_data(figure, "x")
  expect_equal(ticks$.value, as.numeric(ticks$.label))
  expect_gt(max(ticks$.value), 440)
})
