years <- lapply(split(nottem, floor(time(nottem))), dist)
months <- list(calendar = dist(1:12), season = dist(cospi((0:11) / 6)))

test_that("dissimilarity() gives a dist that R's own functions take", {
  found <- dissimilarity(USArrests, "manhattan")
  expect_equal(as.matrix(found), as.matrix(dist(USArrests, "manhattan")))
  expect_identical(cutree(hclust(found), 3), cutree(hclust(dist(USArrests, "manhattan")), 3))
  expect_equal(c(dissimilarity(mtcars, "bray")), c(vegan::vegdist(mtcars)))
  expect_equal(c(dissimilarity(mtcars)), c(as.dist(1 - cor(t(mtcars)))))
})

test_that("conditions of any type are averaged, in the order that factor() gives", {
  days <- as.Date("2020-01-01") + mtcars$gear
  engines <- factor(mtcars$cyl, c(8, 5, 4, 6))
  for (conditions in list(mtcars$hp %/% 50, days, mtcars$am > 0, engines)) {
    means <- do.call(rbind, lapply(split(mtcars, conditions, drop = TRUE), colMeans))
    found <- dissimilarity(mtcars, "euclidean", conditions = conditions)
    expect_equal(as.matrix(found), as.matrix(dist(means)))
  }
  expect_error(dissimilarity(mtcars, conditions = replace(engines, 1, NA)), "row 1 is missing")
})

test_that("scores are labelled correlations, and differences are paired t-tests", {
  result <- evaluate_models(years, months, "pearson")
  scores <- cor(sapply(years, c), sapply(months, c))
  expect_equal(result$scores, scores)
  expect_equal(differences(result)$p_value, t.test(scores[, 1], scores[, 2], paired = TRUE)$p.value)
  expect_equal(tidy(result)$conf.low[1], t.test(scores[, 1])$conf.int[1])
  expect_output(print(result), "\"season\" scores highest, and beats every other")
  stack <- simplify2array(lapply(years, as.matrix))
  expect_equal(evaluate_models(stack, months, "pearson")$scores, scores)
})

test_that("one subject and one model give tables and a plot", {
  result <- evaluate_models(years[[1]], months$season, resamples = 50)
  expect_identical(c(result$over, nrow(differences(result))), c("conditions", "0"))
  expect_equal(ggplot2::layer_data(plot(result), 2)$y, c(result$scores))
  withr::local_pdf(NULL)
  expect_no_warning(print(plot(result)))
})
