# The results of helper-results.R as 0.2.0 saved them, and the tables that they then gave.
saved <- readRDS(test_path("saved", "0.2.0.rds"))
old <- saved$results

test_that("every result of 0.2.0 gives the table that it gave, and its text and plot", {
  withr::local_pdf(NULL)
  for (name in names(old)) {
    held <- saved$tables[[name]]
    expect_equal(c(as.data.frame(old[[name]]))[names(held)], c(held), label = name)
    expect_output(print(old[[name]]))
    expect_identical(nrow(glance(old[[name]])), 1L)
    expect_s3_class(ggplot2::ggplot_build(autoplot(old[[name]]))$plot, "ggplot")
  }
})

test_that("its models still compute", {
  halves <- list(USArrests[1:2], USArrests[3:4])
  canonical <- do.call(cancor, halves)$cor
  expect_equal(cca(update(old$accumulator, halves))[1, 2], mean(canonical^2))
  variates <- predict(old$svcca, halves[[1]], halves[[2]])
  expect_equal(unname(diag(cor(variates$x, variates$y))), canonical)
  leading <- prcomp(quakes[3:5])$x[, 1:2]
  expect_equal(cancor(predict(old$ica, quakes[3:5]), leading)$cor, c(1, 1))
  expect_equal(summary(old$ensemble, scale(USArrests))$scores, old$ensemble$scores)
  expect_equal(score_difference(old$similarity, 1:2, c(1, 3)), old$difference)
  effect <- certainty_effect(old$certainty_map, "Petal.Length")
  slope <- unname(coef(lm(Petal.Width ~ Petal.Length, iris))[2])
  expect_equal(range(diff(effect$effect) / diff(effect$Petal.Length)), c(slope, slope))
})
