parts <- list(sepal = iris[1:2], petal = iris[3:4], wave = sin(1:150))

test_that("the result is labelled plain data that survives saveRDS", {
  result <- similarity(parts[1], parts[2:3], measure = "cca", permutations = 19, series = FALSE)
  expect_equal(result$values["sepal", "petal"], mean(cancor(iris[1:2], iris[3:4])$cor^2))
  expect_equal(c(result$chance), c(2, 2) / 149)
  file <- withr::local_tempfile()
  saveRDS(result, file)
  expect_identical(readRDS(file), result)
  expect_identical(as.data.frame(result)$above_chance, c(TRUE, FALSE))
  expect_identical(summary(result)$column, "petal")
  expect_output(print(result), "1 of 2 pairs are above chance")
})

test_that("only random_state = NULL uses R's generator", {
  calibrated <- function(seed, ...) {
    withr::with_seed(seed, similarity(parts, permutations = 19, ...)$calibrated)
  }
  expect_identical(calibrated(1), calibrated(2))
  expect_identical(calibrated(1, random_state = NULL), calibrated(1, random_state = NULL))
  expect_false(identical(calibrated(1, random_state = NULL), calibrated(2, random_state = NULL)))
})

test_that("groups may be of any type, but not missing", {
  chance <- function(groups) similarity(parts, groups = groups)$chance
  expect_identical(chance(iris$Species), chance(rep(c(9, 3, 5), each = 50)))
  expect_identical(chance(iris$Species), chance(iris["Species"]))
  expect_error(chance(c("a", NA, rep("b", 148))), "row 2 is missing")
  expect_error(chance(iris[150:1, "Species", drop = FALSE]), "another order")
  expect_error(chance(rev(setNames(iris$Species, 1:150))), "another order")
})

test_that("options reach the measure, and wrong ones are named", {
  expect_identical(
    similarity(parts, measure = "svcca", variance = 0.5)$values, svcca(parts, variance = 0.5)
  )
  expect_error(similarity(parts, permutation = 9), "no option permutation")
  expect_error(similarity(parts, NULL, "svcca"), "Name every argument")
})

test_that("plots mark the cells not above chance, and place every matrix", {
  result <- similarity(parts, permutations = 99)
  expect_identical(nrow(ggplot2::layer_data(plot(result), 3)), 4L)
  expect_identical(ggplot2::layer_data(plot(result, "Map"), 2)$label, names(parts))
  expect_error(plot(result, "pie"), "\"heatmap\", \"map\"", class = "repcheck_input_error")
})

test_that("several columns of groups keep apart labels that read alike when joined", {
  groups <- data.frame(dose = rep(c(1, 1.5), each = 75), hours = rep(c(5.5, 5), each = 75))
  chance <- function(groups) similarity(list(iris[1:2], iris[3:4]), groups = groups)$chance
  expect_identical(chance(groups), chance(rep(1:2, each = 75)))
})

test_that("a function of two matrices gets a chance level and tests", {
  parts <- list(sepal = iris[1:2], petal = iris[3:4])
  first_pair <- function(x, y, power) cancor(x, y)$cor[1]^power
  result <- similarity(parts, measure = first_pair, power = 2, permutations = 19)
  expect_equal(result$values["sepal", "petal"], cancor(iris[1:2], iris[3:4])$cor[1]^2)
  expect_identical(result$p_value["sepal", "petal"], 0.05)
  expect_output(print(result), "first_pair on 150 samples.*1 of 1 pairs")
  expect_identical(similarity(parts, measure = svcca), similarity(parts, measure = "svcca"))
  nested <- similarity(parts, measure = function(x, y) procrustes(list(x, y))[1, 2])
  expect_equal(nested$chance, similarity(parts, measure = "procrustes")$chance)
})

test_that("a function's own errors and warnings arrive as they are", {
  parts <- list(iris[1:2], iris[3:4])
  failing <- function(x, y) stop(errorCondition("no cheese", class = "pantry"))
  expect_error(similarity(parts, measure = failing), "no cheese", class = "pantry")
  grumbling <- function(x, y) {
    warning("low on cheese")
    sum(x * y)
  }
  expect_identical(capture_warnings(similarity(parts, measure = grumbling)), "low on cheese")
  expect_error(similarity(parts, measure = cor), "one number, but it returned 4 values")
  one_way <- function(x, y) cor(x[, 1], drop(y %*% 1))
  expect_equal(c(similarity(parts[1], list(iris[1]), measure = one_way)$values), 1)
})

set.seed(1)
shared <- matrix(rnorm(240), 60)
layers <- lapply(c(a = 0.2, b = 0.5, c = 1, d = 99), function(noise) shared + noise * rnorm(240))

test_that("two sets print as a matrix, and paired ones as pairs", {
  result <- similarity(layers[3:4], layers[1:2])
  printed <- capture.output(result)
  expect_match(printed[3], "^ +a +b$")
  expect_match(printed[5], sprintf("^d +%.3fx +%.3fx$", result$values[2], result$values[4]))
  expect_named(result$effective_rank, c("c", "d", "a", "b"))
  paired <- similarity(layers[3:4], layers[1:2], paired = TRUE, interval = 0.9)
  expect_identical(as.data.frame(paired)$column, c("a", "b"))
  expect_identical(summary(paired)$value, diag(paired$values))
  ends <- ggplot2::layer_data(plot(paired, "curve"), 3)
  expect_equal(c(ends$ymin, ends$ymax), c(diag(paired$lower), diag(paired$upper)))
  target <- list(target = layers$a)
  for (result in list(similarity(layers, target), similarity(target, layers))) {
    curve <- plot(result, "curve")
    expect_equal(curve$data$value[1:4], unname(linear_cka(layers)[1, ]))
    expect_identical(curve$labels$x, "against target")
  }
  expect_error(plot(similarity(layers), "curve"), "two sets", class = "repcheck_input_error")
})

test_that("cells and labels go by name or by position", {
  result <- similarity(layers, interval = 0.95)
  gap <- score_difference(result, c("a", "b"), c("a", "c"))
  expect_identical(gap$difference, result$values["a", "b"] - result$values["a", "c"])
  expect_identical(score_difference(result, 1:2, list("a", 3)), gap)
  expect_error(score_difference(result, c(0, 1), 1:2), "no row at position 0")
  expect_error(score_difference(similarity(layers), 1:2, 2:3), "interval=0.95")
  groups <- compare_groups(result, factor(c("x", "x", "y", "y")))
  expect_equal(groups$within, mean(result$values[cbind(c(1, 3), c(2, 4))]))
  expect_identical(compare_groups(result, c(d = 2, a = 1, c = 2, b = 1)), groups)
  expect_error(compare_groups(result, c("x", NA, "y", "y")), "matrix 2 is missing")
})

test_that("a map has colours and paths, and a heatmap explains only the marks that it has", {
  map <- plot(similarity(layers), "map", groups = c(0.1, 0.1, 2, 2), paths = TRUE)
  expect_identical(levels(map$data$shade), c("0.1", "2"))
  expect_identical(c(ggplot2::layer_data(map, 3)$group), c(1L, 1L, 2L, 2L))
  labels <- plot(similarity(layers[1], layers[2:3]))$labels
  expect_identical(list(labels$y, labels$x, labels$subtitle), list(NULL, NULL, NULL))
})

test_that("fitted SVCCA is cancor, and survives saveRDS", {
  people <- LifeCycleSavings[2:3]
  money <- LifeCycleSavings[-(2:3)]
  expected <- cancor(people, money)
  saveRDS(svcca_fit(people, money, variance = 1), file <- withr::local_tempfile())
  fit <- readRDS(file)
  expect_equal(fit$correlations, expected$cor)
  expect_equal(abs(fit$x_directions), abs(expected$xcoef) * sqrt(49))
  variates <- predict(fit, people[2:1], money)
  expect_equal(diag(cor(variates$x, variates$y)), expected$cor)
  expect_identical(rownames(variates$x), rownames(people))
  expect_equal(ggplot2::layer_data(plot(fit))$y, c(fit$correlations, fit$chance))
  single <- svcca_fit(cars$speed, cars["dist"])
  expect_equal(predict(single, cars$speed, cars["dist"], "score"), cor(cars)[2]^2)
  expect_output(print(single), "SVCCA of 1 and 1 components")
})

test_that("shares are named by the rows", {
  shares <- sample_disagreement(mtcars[1:6], mtcars[7:11], rsa, distance = "euclidean")
  expect_named(shares, rownames(mtcars))
  expect_equal(sum(shares), 1 - rsa(list(mtcars[1:6], mtcars[7:11]), "euclidean")[1, 2])
})

test_that("several measures print, plot and stack as one table", {
  parts <- list(sepal = iris[1:2], petal = iris[3:4])
  gap <- function(x, y) max(abs(x - y))
  measures <- list("gulp", mine = gap, angles = angular_shape, "magnitude_difference")
  result <- similarity(parts, measure = measures, series = FALSE, penalty = 0)
  expect_named(result, c("gulp", "mine", "angles", "magnitude_difference"))
  expect_equal(result$gulp$values[1, 2], 4 - 2 * sum(cancor(parts[[1]], parts[[2]])$cor^2))
  expect_equal(result$mine$values[1, 2], gap(parts[[1]], parts[[2]]))
  expect_equal(as.data.frame(result)$measure, rep(names(result), each = 4))
  expect_equal(unique(summary(result)$alike), "lower")
  expect_output(print(result), "angles \\(lower is more alike\\): 1 of 1 .*no chance level")
  expect_contains(drawn_labels(plot(result)), "angles (lower is more alike)")
  expect_error(compare_groups(result, 1:2), "several measures")
  expect_s3_class(similarity(parts, measure = list("cca")), "repcheck_similarities")
})

test_that("two bare matrices, frames or vectors are compared with each other", {
  yanai <- mean(cancor(iris[1:2], iris[3:4])$cor^2)
  for (wrap in c(identity, as.matrix, tibble::as_tibble)) {
    result <- similarity(wrap(iris[1:2]), wrap(iris[3:4]), measure = "cca")
    expect_equal(result$values, matrix(yanai, dimnames = list("x", "y")))
  }
  mixed <- similarity(as.list(cars), cars$dist, measure = "cca")
  expect_equal(mixed$values[, "y"], cor(cars)[, "dist"]^2)
  expect_error(similarity(iris[1:2], iris[-1, 3:4]), "matrix \"y\" of other has 149")
})
