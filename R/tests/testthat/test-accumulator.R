parts <- list(sepal = as.matrix(iris[1:2]), petal = as.matrix(iris[3:4]))
rows_of <- function(rows, drop = FALSE) lapply(parts, function(x) x[rows, , drop = drop])
cancor_score <- mean(stats::cancor(parts$sepal, parts$petal)$cor^2)

test_that("an accumulator survives saveRDS, after a small and a large batch", {
  file <- withr::local_tempfile(fileext = ".rds")
  for (times in c(1, 60)) {
    first <- update(accumulator(), rows_of(rep(1:100, times)))
    saveRDS(first, file)
    whole <- update(readRDS(file), rows_of(rep(101:150, times)))
    expect_equal(cca(whole)["sepal", "petal"], cancor_score)
    expect_identical(whole, update(first, rows_of(rep(101:150, times))))
    expect_identical(first$n_rows, 100 * times)
  }
})

test_that("batches of any sizes give the whole score, and leave earlier accumulators alone", {
  withr::local_seed(1)
  ends <- cumsum(c(1, 1, 5, sample(c(0, 1, 40, 511, 512, 3000), 40, replace = TRUE), 9000, 7))
  n <- max(ends)
  x <- matrix(rnorm(n * 2), ncol = 2) + seq_len(n) / 1e4
  y <- cbind(x[, 1]^2 + rnorm(n), rnorm(n))
  steps <- Reduce(function(seen, end) {
    rows <- seen$n_rows + seq_len(end - seen$n_rows)
    update(seen, list(x[rows, , drop = FALSE], y[rows, , drop = FALSE]))
  }, ends, accumulator(), accumulate = TRUE)
  expect_gt(n, 16384 + 9000)
  for (step in seq(3, length(ends))) {
    rows <- seq_len(ends[step])
    expect_equal(cca(steps[[step + 1]])[1, 2], mean(stats::cancor(x[rows, ], y[rows, ])$cor^2))
  }
})

test_that("accumulators from forked workers merge", {
  cores <- if (.Platform$OS.type == "unix") 2 else 1
  shares <- parallel::mclapply(
    split(1:150, iris$Species), function(rows) update(accumulator(), rows_of(rows)),
    mc.cores = cores
  )
  expect_equal(cca(Reduce(merge, shares, accumulator()))[1, 2], cancor_score)
})

test_that("a row whose dimensions were dropped, and a batch with no rows, count as they should", {
  seen <- update(accumulator(), rows_of(1:149))
  seen <- update(update(seen, rows_of(150, drop = TRUE)), rows_of(integer()))
  expect_identical(seen$n_rows, 150)
  expect_equal(cca(seen)[1, 2], cancor_score)
})

test_that("unnamed matrices of one column give unnamed scores", {
  seen <- update(accumulator(), list(iris[1]))
  seen <- merge(seen, seen)
  expect_equal(cca(update(seen, list(iris[1]))), matrix(1))
})

test_that("the row count may pass R's largest integer", {
  seen <- update(accumulator(), parts)
  for (doubling in 1:25) seen <- merge(seen, seen)
  expect_output(print(seen), "5,033,164,800 rows.*sepal petal")
  expect_equal(cca(seen)[1, 2], cancor_score)
})

test_that("mistakes say what to do", {
  seen <- update(accumulator(), parts)
  expect_error(update(seen, parts$sepal, parts$petal), "one list", class = "repcheck_type_error")
  expect_error(update(seen, parts$sepal), "list of matrices", class = "repcheck_type_error")
  expect_error(update(seen, seen), "merge", class = "repcheck_type_error")
  expect_error(merge(seen, parts), "update", class = "repcheck_type_error")
  expect_error(update(seen, c(parts, parts)), "Two matrices are named \"sepal\"")
  expect_error(svcca(accumulator()), "x <- update(x, batch)", fixed = TRUE)
})

test_that("a saved accumulator holds none of its rows", {
  withr::local_seed(1)
  x <- matrix(rnorm(300), 100)
  for (size in c(1, 2, 50)) {
    seen <- accumulator()
    for (rows in split(1:100, 0:99 %/% size)) seen <- update(seen, list(x[rows, , drop = FALSE]))
    held <- rapply(unclass(seen), as.vector, c("numeric", "matrix", "array"), how = "unlist")
    expect_lt(length(held), 40)
    expect_false(any(abs(x) %in% abs(held)))
  }
})

test_that("row numbers are noticed in batches of one row", {
  numbered <- data.frame(X = 1:150, iris[1:2])
  add <- function(seen, row) update(seen, list(numbered[row, ]))
  expect_error(Reduce(add, 1:5, accumulator()), "row numbers")
})
