saved <- readRDS(test_path("saved", "0.1.0.rds"))

test_that("every class that has a method has a result to try the others on", {
  classes <- grep("^repcheck_", getNamespaceInfo("repcheck", "S3methods")[, 2], value = TRUE)
  drawn_text <- c("repcheck_fitting", "repcheck_placed")
  expect_setequal(setdiff(classes, drawn_text), vapply(results, function(x) class(x)[1], ""))
})

test_that("every result has every method, also once saved, and also if 0.1.0 saved it", {
  for (result in c(unserialize(serialize(results, NULL)), saved)) {
    kind <- class(result)[1]
    for (generic in c("summary", "as.data.frame", "plot", "print")) {
      found <- lapply(class(result), utils::getS3method, f = generic, optional = TRUE)
      expect_true(any(lengths(found) > 0), label = paste(generic, "of", kind))
    }
    expect_identical(class(as.data.frame(result)), "data.frame", label = kind)
    expect_no_error(capture.output(print(summary(result))))
    for (table in list(tidy(result), glance(result))) {
      expect_s3_class(table, "tbl_df")
      expect_true(all(vapply(table, is.atomic, NA)), label = kind)
      expect_no_match(names(table), "^(lower|upper|p_value|p_adjusted|stderr)$")
    }
    expect_identical(nrow(glance(result)), 1L, label = kind)
    expect_s3_class(autoplot(result), "ggplot")
  }
})

test_that("tidy() lists a symmetric pair once, and a directed pair both ways", {
  pairs <- tidy(similarity(as.list(USArrests), measure = "cca"))
  expect_identical(unname(rbind(pairs$row, pairs$column)), combn(names(USArrests), 2))
  expect_equal(pairs$estimate, cor(USArrests)[cbind(pairs$row, pairs$column)]^2)
  expect_identical(nrow(tidy(similarity(as.list(USArrests), measure = "linear_regression"))), 12L)
  expect_contains(names(tidy(results$similarity)), c("conf.low", "p.value", "adj.p.value"))
  expect_identical(glance(results$similarities)$n_pairs, 12L)
})

test_that("a feature that is named like a column of a tidy table stays apart", {
  rows <- data.frame(lower = cars$speed, estimate = rev(cars$speed) %% 3, y = cars$dist)
  map <- certainty_map(lm(y ~ ., rows), rows, n_samples = 1000, resolution = 4)
  view <- tidy(certainty_view(map, 1:2))
  expect_identical(names(view)[1:5], c("lower", "estimate_", "output", "estimate", "std.error"))
  expect_identical(summary(map)$feature, c("lower", "estimate"))
})

test_that("an ICA's fitted values and residuals are those of its principal components", {
  rows <- as.matrix(quakes[3:5])
  dropped <- prcomp(rows)
  left <- dropped$x[, 3] %o% dropped$rotation[, 3]
  fit <- results$ica
  expect_equal(residuals(fit), left)
  expect_equal(fitted(fit), rows - left)
  expect_equal(residuals(fit, quakes[5:3]), left)
  expect_equal(scale(rows, scale = FALSE) %*% t(coef(fit)), predict(fit))
  weights <- tidy(fit, matrix = "unmixing")
  expect_identical(weights$estimate, coef(fit)[cbind(weights$component, weights$column)])
  expect_equal(fitted(saved$ica) + residuals(saved$ica, iris[1:4]), as.matrix(iris[1:4]))
  expect_error(residuals(saved$ica), "holds no rows. Pass newdata")
})

test_that("epochs and channels in rows keep their shape, and augment() lists their times", {
  rows <- as.matrix(quakes[3:5])
  epochs <- array(t(rows), c(3, 100, 10), list(colnames(rows), NULL, NULL))
  for (x in list(t(rows), epochs)) {
    fit <- suppressWarnings(ica(x, 2, channel_axis = 1))
    expect_equal(fitted(fit) + residuals(fit), x)
    expect_equal(augment(fit), augment(results$ica))
    expect_equal(augment(fit, newdata = quakes), augment(results$ica, quakes))
    expect_equal(fitted(fit, quakes[3:5]), fitted(results$ica))
  }
})

test_that("augment() adds to the rows that it is given", {
  wide <- augment(results$ica, newdata = quakes[3:1, ])
  expect_named(wide, c(".rownames", names(quakes), ".component_1", ".component_2"))
  expect_equal(wide$.component_2, predict(results$ica)[3:1, 2])
  expect_named(augment(saved$ica), c(".component_1", ".component_2"))
  variates <- augment(results$svcca, USArrests)
  expect_identical(variates$.rownames, rownames(USArrests))
  expect_equal(cor(variates$.x_1, variates$.y_1), cancor(USArrests[1:2], USArrests[3:4])$cor[1])
  shares <- augment(results$disagreement, USArrests)$.disagreement
  scaled <- scale(USArrests)
  expect_equal(sum(shares), 1 - linear_cka(list(scaled[, 1:2], scaled[, 3:4]))[1, 2])
  expect_equal(augment(results$ensemble, newdata = scaled), augment(results$ensemble, scaled))
  votes <- augment(consistency(list(iris$Species, as.integer(iris$Species))), iris)
  expect_identical(as.integer(votes$.cluster), as.integer(iris$Species))
  expect_error(augment(results$disagreement, USArrests[50:1, ]), "row names")
  expect_error(augment(results$ica, quakes[1:9, ]), "9 rows, but the result is of 1000")
  expect_error(augment(results$ica, new_data = quakes), "Unknown argument new_data")
})

test_that("shares of disagreement go into a data frame as one column of numbers", {
  shares <- results$disagreement
  expect_identical(data.frame(share = shares), data.frame(share = c(shares)))
  expect_identical(summary(shares)$row[1], names(which.max(shares)))
})

test_that("an ensemble does not keep the rows that its model holds", {
  runs <- suppressWarnings(consistency_ensemble(quakes[3:5], results$ica, random_states = 2))
  stored <- writeBin(quakes$mag[1:9], raw(), endian = "big")
  holds_rows <- function(x) length(grepRaw(stored, serialize(x, NULL), fixed = TRUE)) > 0
  expect_true(holds_rows(results$ica))
  expect_false(holds_rows(runs))
})
