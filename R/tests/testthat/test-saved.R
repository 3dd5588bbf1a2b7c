# Results of 0.1.0 on iris, as a user would have saved them. Every later release must open them.
saved <- readRDS(test_path("saved", "0.1.0.rds"))
yanai <- mean(cancor(iris[1:2], iris[3:4])$cor^2)

test_that("a saved accumulator of 100 rows takes the other 50", {
  whole <- update(saved$accumulator, list(sepal = iris[101:150, 1:2], petal = iris[101:150, 3:4]))
  expect_equal(cca(whole)["sepal", "petal"], yanai)
})

test_that("a saved similarity gives its table and plot", {
  expect_equal(summary(saved$similarity)$value, c(yanai, yanai))
  expect_identical(nrow(ggplot2::layer_data(plot(saved$similarity))), 4L)
})

test_that("a saved model and its ensemble span the leading principal components", {
  leading <- prcomp(iris[1:4])$x[, 1:2]
  for (model in saved[c("ica", "ensemble")]) {
    expect_equal(cancor(predict(model, iris[1:4]), leading)$cor, c(1, 1))
  }
})

test_that("saved ensembles score other rows, and know the rows that they memorised", {
  # The runs span the same space, so a linear map joins them exactly.
  expect_equal(summary(saved$memorised, iris[51:150, 1:4])$score, 1)
  expect_error(summary(saved$memorised, iris[1:4]), "fits any data exactly")
  expect_equal(summary(saved$ensemble, iris[150:1, 1:4])$scores, saved$ensemble$scores)
})

test_that("a saved map of a straight line gives its slope", {
  slope <- unname(coef(lm(Petal.Width ~ Petal.Length, iris))[2])
  effect <- certainty_effect(saved$map, "Petal.Length")
  expect_equal(diff(effect$effect) / diff(effect$Petal.Length), rep(slope, 4))
  expect_true(all(diff(certainty_view(saved$map, "Petal.Length")$mean) > 0))
  expect_true(all(diff(certainty_view(saved$map, 1, bins = "quantile")$mean) > 0))
  expect_equal(certainty_importance(saved$map)$importance, slope * sd(iris[[3]]), tolerance = 0.05)
})
