test_that("prcomp needs no wrapper, and a function needs no seed", {
  score <- function(...) consistency_ensemble(USArrests, ..., resample = "bootstrap")$scores
  expected <- score(function(x, seed) prcomp(x, rank. = 2))
  expect_identical(score(prcomp, rank. = 2), expected)
  expect_identical(score(function(x) prcomp(x, rank. = 2)), expected)
  expect_identical(score(function(x, k = 2) prcomp(x, rank. = k)), expected)
  expect_identical(score(function(x, k) prcomp(x, rank. = k), k = 2), expected)
})

test_that("the seed goes to an argument of that name, or to a second one with no value", {
  got <- NULL
  noting <- function(seed) {
    got <<- c(got, seed)
    prcomp(USArrests)
  }
  consistency_ensemble(USArrests, function(x, k = 1, seed = 9) noting(seed), random_states = 3:4)
  runs <- consistency_ensemble(USArrests, function(x, s) noting(s), random_states = 5:6)
  expect_equal(got, 3:6)
  expect_output(print(runs), "does no better.*the seed did nothing")
})

test_that("equal k-means partitions score 1, and new rows go to the nearest centre", {
  x <- iris[1:4]
  fits <- lapply(0:4, function(seed) withr::with_seed(seed, kmeans(x, 3, nstart = 20)))
  expect_equal(consistency(lapply(fits, `[[`, "cluster"))$score, 1)
  runs <- unserialize(serialize(consistency_ensemble(x, kmeans, centers = 3, nstart = 20), NULL))
  expect_equal(c(runs$score, stability(runs)), c(1, `1` = 1, `2` = 1, `3` = 1))
  labels <- unname(fits[[runs$reference_id]]$cluster)
  expect_equal(predict(runs), labels)
  expect_equal(unname(predict(runs, x[150:141, 4:1])), labels[150:141])
  counts <- table(iris$Species, labels)
  jaccard <- counts / (outer(rowSums(counts), colSums(counts), `+`) - counts)
  expect_equal(stability(runs, x, iris$Species), apply(jaccard, 1, max))
})

test_that("labels alone are resampled, and compared on the rows that both runs drew", {
  drawn <- list()
  tree <- function(x) {
    labels <- cutree(hclust(dist(x[-1])), 4)
    names(labels) <- x$state
    if (!anyDuplicated(x$state)) drawn[[length(drawn) + 1]] <<- labels
    factor(letters[labels])
  }
  x <- data.frame(state = rownames(USArrests), USArrests)
  runs <- consistency_ensemble(x, tree, resample = "bootstrap", random_states = 2)
  shared <- intersect(names(drawn[[1]]), names(drawn[[2]]))
  agreement <- reticulate::import("sklearn.metrics")$adjusted_rand_score
  expect_equal(runs$score, agreement(unname(drawn[[1]][shared]), unname(drawn[[2]][shared])))
})

test_that("a function that labels its own rows may refuse copies", {
  strict <- function(x) {
    if (anyDuplicated(x)) stop("Remove duplicates")
    x$Murder > 8
  }
  expect_equal(consistency_ensemble(USArrests, strict, resample = "bootstrap")$score, 1)
  fussy <- function(x) if (anyDuplicated(x)) stop("Remove duplicates") else prcomp(x)
  expect_error(consistency_ensemble(USArrests, fussy, resample = "bootstrap"), "Remove duplicates")
})

test_that("rows of one cluster are no collapse", {
  runs <- consistency_ensemble(iris[1:4], kmeans, centers = 3, nstart = 20)
  expect_warning(setosa <- summary(runs, iris[1:50, 1:4]), "^All of these rows fall in one")
  expect_equal(setosa$score, 1)
})

test_that("sorted rows are drawn singly, and the baseline suits a model that scales", {
  fit <- function(x, ...) consistency_ensemble(x, prcomp, rank. = 2, resample = "bootstrap", ...)
  for (x in list(mtcars, iris[1:4])) expect_identical(fit(x)$scores, fit(x, series = FALSE)$scores)
  expect_true(fit(mtcars, series = TRUE)$stretches)
  scaling <- fit(mtcars, scale. = TRUE)
  expect_equal(scaling$baseline, fit(scale(mtcars))$baseline)
  expect_no_match(capture_output(print(scaling)), "no better")
})

test_that("fitted rows are known by their text, and after rounding", {
  documents <- withr::with_seed(1, replicate(60, paste(sample(100:300, 20), collapse = " ")))
  topics <- reticulate::import("sklearn.pipeline")$make_pipeline(
    reticulate::import("sklearn.feature_extraction.text")$TfidfVectorizer(),
    reticulate::import("sklearn.decomposition")$MiniBatchNMF(2L, init = "random", max_iter = 2000L)
  )
  runs <- consistency_ensemble(documents[1:50], topics, random_states = 2)
  expect_equal(summary(runs, documents[11:60])$n_seen, 40)
  noise <- withr::with_seed(1, replicate(2, matrix(rnorm(3000), 300), simplify = FALSE))
  expect_equal(consistency(noise, held_out = lapply(noise, round, 3))$n_seen, 300)
})

test_that("unequal clusters keep their rows, and a nearly collapsed run is not the reference", {
  runs <- withr::with_seed(1, replicate(2, matrix(rnorm(9000), 300), simplify = FALSE))
  chance <- consistency(runs, "affine", clusters = rep(1:3, c(270, 20, 10)))$chance
  expect_lt(abs(chance - 30 / 299), 0.02)
  runs[[3]] <- runs[[1]] * (col(runs[[1]]) <= 3)
  expect_warning(expect_lt(consistency(runs, "affine")$reference_id, 3), "Nothing varies")
})

test_that("k-means of changed data keeps its own labels", {
  scaled <- function(x) kmeans(scale(x), 2, nstart = 10)
  runs <- consistency_ensemble(USArrests, scaled)
  expect_equal(predict(runs), withr::with_seed(runs$reference_id - 1, scaled(USArrests))$cluster)
  expect_error(predict(runs, USArrests[1:2, ]), "cannot be applied to other rows")
})

test_that("factanal gives its regression scores", {
  for (rotation in c("varimax", "promax")) {
    own <- factanal(mtcars, 2, scores = "regression", rotation = rotation)$scores
    runs <- consistency_ensemble(mtcars, function(x, seed) {
      force(seed)
      factanal(x, 2, rotation = rotation)
    })
    expect_equal(predict(runs, mtcars[1:3, 11:1]), own[1:3, ])
  }
  runs <- consistency_ensemble(attitude, factanal, factors = 1, resample = "bootstrap")
  expect_gt(abs(cor(predict(runs), factanal(attitude, 1, scores = "regression")$scores)), 0.95)
})

test_that("scikit-learn's mixtures and t-SNE serve", {
  mixture <- reticulate::import("sklearn.mixture")$GaussianMixture(2L)
  runs <- consistency_ensemble(faithful, mixture, random_states = 2)
  expect_equal(abs(cor(predict(runs, faithful), faithful$eruptions > 3)), 1)
  tsne <- reticulate::import("sklearn.manifold")$TSNE(perplexity = 5, max_iter = 250L)
  runs <- consistency_ensemble(USArrests[1:20, ], tsne, random_states = 2)
  expect_identical(dim(predict(runs)), c(20L, 2L))
  expect_error(summary(runs, USArrests), "cannot be applied to other rows")
})

test_that("the bootstrap draws whole subjects, or stretches of a series", {
  drawn <- NULL
  noting <- function(x) {
    drawn <<- x
    prcomp(x)
  }
  consistency_ensemble(Theoph[-1], noting, resample = "bootstrap", clusters = Theoph$Subject)
  expect_equal(drawn$Time[seq(1, 132, 11)], rep(0, 12))
  prices <- cbind(day = seq_len(nrow(EuStockMarkets)) / 2, EuStockMarkets)
  expect_true(consistency_ensemble(prices, noting, resample = "bootstrap")$series)
  expect_gt(mean(diff(drawn[, "day"]) == 0.5), 0.98)
})

test_that("features of sparse codes are matched as cor() says", {
  a <- withr::with_seed(1, Matrix::rsparsematrix(400, 6, 0.1))
  a[, 2] <- 0
  b <- `colnames<-`(a[, c(6, 1, 4)] * 2 + a[, c(3, 3, 3)] / 4, c("u", "v", "w"))
  found <- unserialize(serialize(match_features(a, b), NULL))
  table <- as.data.frame(found)
  expect_identical(table$feature, c(1L, 3:6))
  expect_identical(table$partner, c("v", NA, "w", NA, "u"))
  expect_equal(table$correlation[1], cor(a[, 1], b[, "v"]))
  expect_output(print(found), "60.0%.*5 of 6 in a")
  bins <- ggplot2::layer_data(plot(found))
  expect_equal(sum(bins$count[bins$group == 1 & bins$xmin > 0.9]), 3)
  expect_false(anyNA(match_features(a, b, one_to_one = FALSE)$partners))
})

test_that("an ensemble of a walk knows a later stretch, and rows between its own", {
  withr::local_seed(1)
  walk <- apply(matrix(rnorm(2400), 400), 2, cumsum)
  odd <- seq(1, 299, 2)
  fit <- consistency_ensemble(walk[odd, ], prcomp, resample = "bootstrap")
  between <- summary(fit, walk[odd + 1, ])
  later <- summary(fit, walk[301:400, ])
  expect_true(between$interleaved)
  expect_identical(between$chance, fit$chance)
  expect_false(later$interleaved)
  expect_lt(later$chance, 0)
})
