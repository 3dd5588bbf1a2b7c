mixed_sources <- function(rows = 1500) {
  withr::with_seed(1, {
    sources <- cbind(runif(rows), rexp(rows), sign(rnorm(rows)))
    `colnames<-`(sources %*% matrix(rnorm(9), 3), c("a", "b", "c"))
  })
}

principal <- function(x, seed, rank = 2) prcomp(x, scale. = TRUE, rank. = rank)

restored <- function(object) {
  path <- withr::local_tempfile()
  saveRDS(object, path)
  readRDS(path)
}

test_that("a pair's score is the mean R squared of lm()", {
  result <- consistency(list(sepal = iris[1:2], petal = iris[3:4]), "affine")
  fits <- summary(lm(as.matrix(iris[3:4]) ~ as.matrix(iris[1:2])))
  expect_equal(result$scores["sepal", "petal"], mean(sapply(fits, `[[`, "r.squared")))
  expect_named(stability(result), c("Petal.Length", "Petal.Width"))
  expect_output(print(result), "Consistency of 2 runs \\(affine\\).*Petal.Width")
})

test_that("results follow the components of a given ICA model, also after saveRDS", {
  x <- mixed_sources()
  model <- ica(x, 3)
  runs <- restored(consistency_ensemble(x, model, indeterminacy = "permutation"))
  expect_gt(min(diag(cor(predict(runs), predict(model)))), 0.99)
  expect_equal(predict(runs, x[1:5, 3:1]), predict(runs)[1:5, ])
  expect_equal(predict(runs, x[1, ]), predict(runs)[1, , drop = FALSE])
  expect_named(stability(runs), rownames(model$components))
  expect_identical(stability(runs, x), stability(runs))
  expect_equal(unname(stability(runs, x, predict(model)[, 3:1])), unname(rev(stability(runs))))
  expect_equal(summary(runs, x), summary(runs))
})

test_that("an ensemble of ICA is plain data, whose maps predict as lm() does", {
  x <- mixed_sources()
  for (count in 1:2) {
    runs <- restored(consistency_ensemble(
      x[1:300, ], ica,
      n_components = count, indeterminacy = "affine", resample = "bootstrap", random_states = 2
    ))
    types <- rapply(unclass(runs), typeof)
    expect_in(types, c("double", "integer", "logical", "character"))
    own <- lapply(runs$runs$ica, predict, x)
    errors <- own[[2]] - cbind(1, own[[1]]) %*% coef(lm(own[[2]][1:300, ] ~ own[[1]][1:300, ]))
    expected <- 1 - colSums(errors^2) / colSums(scale(own[[2]], scale = FALSE)^2)
    expect_equal(summary(runs, x)$scores[1, 2], mean(expected))
  }
})

test_that("a regressor's maps survive saveRDS", {
  regressor <- reticulate::import("sklearn.linear_model")$LinearRegression()
  scores <- lapply(list(regressor, "affine"), function(indeterminacy) {
    runs <- consistency_ensemble(
      USArrests[1:30, ], principal,
      indeterminacy = indeterminacy, resample = "bootstrap"
    )
    summary(restored(runs), USArrests[31:50, ])$scores
  })
  expect_equal(scores[[1]], scores[[2]])
})

test_that("Gaussian sources stand out under bootstrap, as the model numbers them", {
  x <- withr::with_seed(2, cbind(rexp(3000), runif(3000), rnorm(3000), rnorm(3000)))
  model <- suppressWarnings(ica(x, 4))
  expect_warning(
    runs <- consistency_ensemble(x, model, resample = "bootstrap", reseed = FALSE),
    "Gaussian"
  )
  real <- apply(abs(cor(predict(model), x[, 1:2])), 1, max) > 0.9
  expect_gt(min(stability(runs)[real]), max(stability(runs)[!real]))
})

test_that("prcomp agrees with scikit-learn's PCA on the same resamples", {
  decomposition <- reticulate::import("sklearn.decomposition")
  unscaled <- function(x, seed) prcomp(x, rank. = 2)
  options <- list(resample = "bootstrap", indeterminacy = "permutation")
  in_r <- do.call(consistency_ensemble, c(list(USArrests, unscaled), options))
  in_python <- do.call(consistency_ensemble, c(list(USArrests, decomposition$PCA(2L)), options))
  expect_equal(in_r$scores, in_python$scores)
  expect_equal(
    abs(unname(predict(restored(in_r), USArrests[1:2, ]))),
    abs(unname(predict(restored(in_python), USArrests[1:2, ])))
  )
  expect_identical(rownames(predict(in_r)), rownames(USArrests))
})

test_that("fastICA runs are seeded, in any number of workers, and R's generator is untouched", {
  x <- mixed_sources()
  sources <- function(x, seed) fastICA::fastICA(x, 3)$S
  withr::local_seed(5)
  state <- .Random.seed
  runs <- consistency_ensemble(x, sources, indeterminacy = "permutation")
  expect_identical(.Random.seed, state)
  expect_gt(runs$score, 0.99)
  expect_lt(consistency_ensemble(x, sources, indeterminacy = "identity")$score, 0.5)
  forked <- consistency_ensemble(x, sources, indeterminacy = "permutation", n_jobs = 2)
  expect_identical(forked$scores, runs$scores)
  expect_error(predict(runs, x), "cannot be applied to other rows")
  expect_error(consistency_ensemble(x, sources, resample = "bootstrap"), "other rows")
})

test_that("a pipeline takes text, and labels reach a supervised estimator", {
  sklearn <- reticulate::import("sklearn")
  texts <- withr::with_seed(1, replicate(40, toString(sample(month.name, 4))))
  pipeline <- sklearn$pipeline$make_pipeline(
    sklearn$feature_extraction$text$TfidfVectorizer(), sklearn$decomposition$TruncatedSVD(2L)
  )
  expect_identical(dim(predict(consistency_ensemble(texts, pipeline), "May, June")), 1:2)
  discriminant <- sklearn$discriminant_analysis$LinearDiscriminantAnalysis()
  runs <- consistency_ensemble(iris[1:4], discriminant, y = iris$Species, resample = "bootstrap")
  expect_gt(runs$score, 0.8)
})

test_that("the cache follows a function's data, arguments, code and what it refers to", {
  folder <- withr::local_tempdir()
  power <- 1
  prepare <- function(x) x^power
  estimator <- function(x, seed, rank = 2) {
    message("fit")
    prcomp(prepare(x), rank. = rank)
  }
  fits <- function(x = USArrests, runs = 2, ...) {
    length(capture_messages(consistency_ensemble(
      x, estimator, ...,
      resample = "bootstrap", random_states = runs, memory = folder
    )))
  }
  expect_identical(c(fits(), fits(), fits(runs = 3)), c(2L, 0L, 1L))
  expect_identical(c(fits(USArrests + 1), fits(rank = 3)), c(2L, 2L))
  power <- 2
  expect_identical(c(fits(), fits()), c(2L, 0L))
  prepare <- function(x) x^power + 1
  expect_identical(fits(), 2L)
  for (entry in dir(folder, recursive = TRUE, full.names = TRUE)) writeLines("damaged", entry)
  expect_identical(c(fits(), fits()), c(2L, 0L))
})

test_that("what the cache cannot follow is fitted afresh", {
  folder <- withr::local_tempdir()
  shift <- 1
  estimator <- function(x) prcomp(x + get("shift"))
  expect_warning(
    consistency_ensemble(USArrests, estimator, resample = "bootstrap", memory = folder),
    "memory is not used.*uses get"
  )
  expect_length(dir(folder, "pkl$", recursive = TRUE), 0)
})

test_that("the key follows functions that are named as text or hidden by a variable", {
  keys <- function(helper) {
    by_text <- function(x) do.call("helper", list(x))
    hidden <- function(x) {
      helper <- 2
      helper(x)
    }
    lapply(list(by_text, hidden), cache_key)
  }
  expect_false(any(mapply(identical, keys(function(x) x + 1), keys(function(x) x + 2))))
})

test_that("settings of the session cannot be followed", {
  renamed <- Sys.getenv
  inner <- function(x) (function(k = getOption("k")) x * k)()
  for (step in list(function(x) Sys.getenv("K"), function(x) renamed("K"), inner)) {
    expect_warning(expect_null(cache_key(step)), "uses (Sys.getenv|getOption)")
  }
})

test_that("the key follows S3 methods, wherever they are", {
  local_key <- function(method) {
    assign("scale.mine", method)
    cache_key(function(x) scale(structure(x, class = "mine")))
  }
  global_key <- function(method) {
    rlang::local_bindings(scale.mine = method, .env = globalenv())
    cache_key(prcomp)
  }
  registered_key <- function(method) {
    .S3method("scale", "mine", method)
    on.exit(rm("scale.mine", envir = baseenv()$.__S3MethodsTable__.))
    cache_key(prcomp)
  }
  method <- function(k) as.function(c(alist(x = ), call("+", quote(x), k)), globalenv())
  for (key in list(local_key, global_key, registered_key)) {
    expect_identical(key(method(1)), key(method(1)))
    expect_false(identical(key(method(1)), key(method(2))))
  }
})

test_that("fits of named columns in Python are cached", {
  folder <- withr::local_tempdir()
  x <- mixed_sources()
  entries <- function(x) {
    consistency_ensemble(x, ica, n_components = 3, random_states = 2, memory = folder)
    length(dir(folder, "pkl$", recursive = TRUE))
  }
  expect_identical(c(entries(x), entries(x), entries(x + 1)), c(2L, 2L, 4L))
})

test_that("a curve counts unconverged runs and warns once", {
  stalls <- function(x, seed, rank) {
    if (seed == 1) warning("did not converge in 10 iterations")
    principal(x, seed, rank)
  }
  said <- capture_warnings(
    curve <- consistency_curve(USArrests, stalls, "rank", 2:3, resample = "bootstrap")
  )
  expect_length(said, 1)
  expect_match(said, "2 of 10 runs did not converge \\(run 2 at 2 and run 2 at 3\\)")
  expect_identical(curve$n_unconverged, c(1L, 1L))
  alone <- consistency_ensemble(USArrests, principal, rank = 3, resample = "bootstrap")
  expect_identical(curve$scores[2], alone$score)
  expect_output(print(restored(curve)), sprintf("%.4f", alone$score))
  expect_equal(ggplot2::layer_data(plot(curve), 2)$y, curve$scores)
})

test_that("plots show the scores", {
  runs <- consistency_ensemble(USArrests, principal, resample = "bootstrap")
  expect_equal(ggplot2::layer_data(plot(runs), 1)$y, unname(runs$component_scores))
  expect_equal(ggplot2::layer_data(plot(runs), 2)$y, unname(stability(runs)))
  expect_identical(ggplot2::layer_data(plot(runs, "runs"), 2)$label, sprintf("%.2f", runs$scores))
})

test_that("hundreds of components make a histogram", {
  x <- withr::with_seed(1, matrix(rnorm(20000), 100))
  bins <- ggplot2::layer_data(plot(consistency(list(x, x), "identity")))
  expect_equal(bins$count[bins$group == 1 & bins$xmax > 0.99], 200)
})

test_that("wide runs are scored on held-out rows only", {
  x <- withr::with_seed(1, matrix(rnorm(600), 30))
  project <- function(x, seed) {
    weights <- matrix(rnorm(20 * 15), 20)
    function(rows) rows %*% weights
  }
  expect_error(consistency_ensemble(x[1:10, ], project), "held_out")
  expect_lt(consistency_ensemble(x[1:10, ], project, held_out = x[11:30, ])$score, 0.5)
})

test_that("refusals say what to do", {
  refused <- function(message, ...) {
    expect_error(consistency_ensemble(...), message, class = "repcheck_input_error")
  }
  refused("nothing to vary.*bootstrap", USArrests, principal)
  refused("nothing to vary.*bootstrap", USArrests, prcomp)
  refused("Choose the seeds with random_states", USArrests, principal, seed = 1)
  refused("gives cluster labels", USArrests, kmeans, centers = 2, indeterminacy = "affine")
  refused("other values", mtcars, function(x) factanal(sqrt(x), 2), resample = "bootstrap")
  refused("no predict", USArrests, function(x, seed) svd(x))
  refused("at least two runs", USArrests, ica, random_states = 1)
  refused("no option components", USArrests, ica, components = 2)
  refused("numbered 1 to 5", USArrests, ica, reference_selection = 6)
  refused("Name every argument", USArrests, ica, "permutation")
  refused("row 5, column \"Ozone\"", airquality, ica, resample = "bootstrap")
  refused("row numbers", cbind(X = 1:50, USArrests), principal, resample = "bootstrap")
})

test_that("a seed that every run would replace is refused", {
  expect_error(consistency_ensemble(mixed_sources(), ica, random_state = 3, random_states = 2),
               "Choose the seeds with random_states")
})

test_that("an ensemble of ICAs is scored up to a permutation, and holds no row of the data", {
  x <- mixed_sources()
  value <- writeBin(x[5, 1], raw(), endian = "big")
  holds_value <- function(result) length(grepRaw(value, serialize(result, NULL), fixed = TRUE)) > 0
  model <- ica(x, 3)
  expect_true(holds_value(model))
  for (estimator in list(model, function(rows) ica(rows, 3))) {
    runs <- consistency_ensemble(x, estimator, resample = "bootstrap", random_states = 3)
    expect_identical(runs$indeterminacy, "permutation")
    expect_false(holds_value(runs))
  }
})

test_that("features that only tell two clusters apart match as well when those swap", {
  side <- rep(0:1, 20)
  expect_identical(match_features(side, side, clusters = side)$shuffled_share, 1)
  expect_identical(match_features(side, side, series = FALSE)$shuffled_share, 0)
})
