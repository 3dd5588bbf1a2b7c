withr::with_seed(1, {
  truth <- cbind(rexp(2000) - rexp(2000), runif(2000, -2, 2), rexp(2000))
  noise <- matrix(rnorm(1000), ncol = 2)
})
x <- truth %*% rbind(c(a = 1, b = 0.5, c = 1.5), c(1, 2, 1), c(1, 1, 2.5))
fit <- ica(x, 3)
worst_match <- function(sources, found) min(apply(abs(cor(sources, found)), 1, max))

test_that("it agrees with the fastICA package", {
  for (contrast in c("logcosh", "exp")) {
    theirs <- withr::with_seed(1, fastICA::fastICA(x, 3, fun = contrast, tol = 1e-12))
    ours <- ica(x, 3, algorithm = "symmetric", contrast = contrast, tolerance = 1e-12)
    expect_gt(worst_match(theirs$S, ours$sources), 1 - 1e-7)
    expect_gt(worst_match(theirs$S, fit$sources), 0.99)
  }
})

test_that("the fields mean what the help says", {
  scaled <- ica(x, 3, feature_scaling = TRUE)
  by_hand <- scale(x, scaled$mean, scaled$scale) %*% t(scaled$components)
  expect_equal(predict(scaled), by_hand)
  expect_equal(scaled$whitening_eigenvalues, eigen(cor(x))$values * 2000 / 1999)
  expect_equal(inverse_transform(scaled), x)
  expect_identical(do.call(ica, c(list(x), scaled$options)), scaled)
})

test_that("awkward data gives the clean components", {
  awkward <- list(x * 1e-13, x %*% diag(c(1e-13, 1e-5, 1)), x + 1e9, cbind(1, x), cbind(x, x[, 1]))
  for (data in awkward) {
    expect_gt(worst_match(fit$sources, predict(ica(data, NULL), data)), 0.9999)
  }
})

test_that("neither R's seed nor the order of the rows matters", {
  withr::local_seed(2)
  shuffled <- x[sample(nrow(x)), ]
  state <- .Random.seed
  expect_identical(ica(shuffled, 3)$components, fit$components)
  expect_identical(.Random.seed, state)
})

test_that("a fit is plain data", {
  path <- withr::local_tempfile()
  saveRDS(fit, path)
  expect_identical(readRDS(path), fit)
  expect_identical(predict(readRDS(path), x), fit$sources)
})

test_that("predict matches names and keeps row names", {
  frame <- data.frame(x[1:2, 3:1], row.names = c("first", "second"))
  expect_equal(predict(fit, frame), `rownames<-`(fit$sources[1:2, ], c("first", "second")))
  first <- fit$sources[1, , drop = FALSE]
  expect_equal(predict(fit, rev(x[1, ])), first)
  expect_equal(predict(fit, as.list(x[1, ])), first)
  expect_equal(predict(fit, tibble::as_tibble(frame[1, ])), first)
  expect_error(predict(fit, c(a = 1, a = 2, b = 1, c = 1)), '"a" is repeated')
  expect_error(predict(fit, c(a = 1L, b = NA, c = 1L)), 'column "b" is missing')
  expect_error(predict(fit, 1:3), "rbind\\(newdata\\)", class = "repcheck_input_error")
  expect_error(predict(ica(unname(x)), x[1, ]), "columns with none")
  expect_error(predict(fit, new_data = x), "Unknown argument new_data")
})

test_that("components to leave out count from 1", {
  expected <- x - outer(fit$sources[, 1], fit$mixing[, 1])
  for (exclude in list(1, 1L, "component_1", factor("component_1"), c(TRUE, FALSE, FALSE))) {
    expect_equal(inverse_transform(fit, exclude = exclude), expected)
  }
  expect_equal(inverse_transform(fit, exclude = integer()), x)
  expect_error(inverse_transform(fit, exclude = 0), "positions from 1 to 3")
  expect_error(inverse_transform(fit, exclude = c(TRUE, NA, FALSE)), "NA")
})

test_that("a saved model opens as the same list, less its rows", {
  path <- withr::local_tempfile(fileext = ".json")
  for (model in list(ica(unname(x), NULL, random_state = 2^40), ica(x[, 1, drop = FALSE], 1))) {
    save_model(model, path)
    model[c("sources", "data")] <- NULL
    expect_identical(load_model(path), model)
  }
  expect_error(predict(load_model(path)), "holds no rows")
  writeLines(readLines(path, 9), path)
  expect_error(load_model(path), "truncated", class = "repcheck_input_error")
  saveRDS(fit, path)
  expect_error(load_model(path), "not a model saved by repcheck")
  expect_error(load_model(file.path(path, "none")), "Cannot read")
  expect_error(save_model(fit, file.path(path, "none")), "Cannot write")
  expect_error(save_model(path, fit), "must come from ica")
})

test_that("doubts are shown in the warning, the summary and the plot", {
  expect_warning(doubtful <- ica(noise), "component_1 and component_2", class = "repcheck_warning")
  expect_identical(summary(doubtful)$identifiable, c(FALSE, FALSE))
  expect_output(print(doubtful), "2 column.*500 rows.*component_2 .*FALSE")
  expect_match(ggplot2::get_guide_data(plot(doubtful), "y")$.label, "not identifiable")
})

test_that("the plot shows sources, and loadings over the columns' names", {
  built <- ggplot2::ggplot_build(plot(fit, components = 2))
  relative <- function(values) unname(0.45 * values / max(abs(values)) - 1)
  expect_equal(built$data[[1]]$ymin + built$data[[1]]$ymax + 1, relative(fit$mixing[, 2]))
  expect_equal(built$data[[2]]$y, relative(fit$sources[, 2]))
  expect_identical(built$layout$panel_params[[2]]$x$get_labels(), c("a", "b", "c"))
  long <- rbind(x, x, x, 100)
  drawn <- ggplot2::layer_data(plot(fit, long, components = 1), 2)
  expect_equal(range(drawn$y), range(relative(predict(fit, long)[, 1])))
  expect_lte(nrow(drawn), 4000)
})

set.seed(2)
spiky <- matrix(rexp(3600) * sample(c(-1, 1), 3600, TRUE), ncol = 3)
channels <- spiky %*% matrix(rnorm(15), 3, dimnames = list(NULL, letters[1:5]))
channels <- channels + rnorm(6000, 0, 0.05)

test_that("cleaning subtracts one component, and keeps the class and attributes", {
  model <- ica(channels, 3)
  expected <- residuals(lm(channels ~ model$sources[, 2])) + rep(colMeans(channels), each = 1200)
  expect_equal(clean(model, channels, 2), expected, ignore_attr = TRUE)
  series <- ts(channels[, 5:1], start = 2000, frequency = 12)
  expect_identical(attributes(clean(model, series, 2)), attributes(series))
  expect_equal(c(clean(model, series, "component_2")), c(expected[, 5:1]))
  frame <- data.frame(channels, row.names = paste0("t", 1:1200))
  expect_identical(clean(model, frame), frame)
  expect_equal(clean(model, exclude = 2), expected, ignore_attr = TRUE)
  expect_equal(clean(model, frame, 2)$c, unname(expected[, "c"]))
  expect_equal(clean(model, channels[1, ], 2), expected[1, ])
})

test_that("epochs keep their shape and labels, and the axis counts from 1 in a file too", {
  flat <- ica(channels, 3)
  epochs <- array(t(channels), c(5, 100, 12), list(letters[1:5], NULL, month.abb))
  model <- ica(epochs, 3, channel_axis = 1)
  expect_identical(model$components, flat$components)
  expect_identical(dimnames(model$sources), list(rownames(flat$components), NULL, month.abb))
  expect_equal(c(model$sources), c(t(flat$sources)))
  expect_equal(c(inverse_transform(model)), c(t(inverse_transform(flat))))
  cleaned <- clean(flat, aperm(epochs[5:1, , ], c(2, 3, 1)), 1, channel_axis = 3)
  expect_equal(c(cleaned), c(clean(flat, channels, 1)[, 5:1]))
  path <- save_model(model, withr::local_tempfile(fileext = ".json"))
  expect_match(readLines(path), '"channel_axis": 0', all = FALSE)
  expect_identical(predict(load_model(path), epochs), model$sources)
  expect_s3_class(ggplot2::ggplot_build(plot(model))$data[[2]], "data.frame")
  expect_equal(predict(model, as.data.frame(channels)), flat$sources)
  expect_error(ica(epochs), "channel_axis, such as 1 for \\[channel, time, epoch\\]")
  expect_error(ica(epochs, channel_axis = 0), "from 1 to 3")
})

test_that("a glitch is named as R counts, and the scree plot has all eigenvalues", {
  glitched <- channels
  glitched[17, 2] <- 500
  expect_warning(model <- ica(glitched, 3), "leaves out row 17")
  expect_identical(load_model(save_model(model, withr::local_tempfile()))$outliers, 17)
  expect_output(print(model), "Rows left out: 17")
  expect_equal(10^ggplot2::layer_data(plot(model, "scree"))$y, prcomp(channels[-17, ])$sdev^2)
})

test_that("the sources of a time series keep its times, in the plot too", {
  series <- ts(x, start = 100, frequency = 50)
  model <- ica(series, 3)
  expect_equal(tsp(model$sources), tsp(series))
  expect_equal(tsp(predict(model, window(series, 110))), tsp(window(series, 110)))
  expect_equal(c(model$sources), c(fit$sources))
  axis <- ggplot2::get_guide_data(plot(model), "x")
  expect_identical(axis$.label, c("100", "110", "120", "130", "140"))
  expect_equal(axis$.value, 1 + 500 * 0:4)
})
