vare <- function() {
  data <- new.env()
  utils::data("varespec", "varechem", package = "vegan", envir = data)
  chemistry <- scale(data$varechem)
  list(
    plants = vegan::vegdist(data$varespec), soil = dist(chemistry), chemistry = chemistry,
    nutrients = dist(chemistry[, c("N", "P", "K")])
  )
}

test_that("Mantel statistics and their tests are vegan's", {
  skip_if_not_installed("vegan")
  v <- vare()
  for (method in c("spearman", "pearson")) {
    set.seed(1)
    theirs <- vegan::mantel(v$plants, v$soil, method, permutations = 999)
    ours <- similarity(v[1:2], measure = "rsa", method = method, permutations = 999)
    expect_equal(ours$values[1, 2], theirs$statistic)
    expect_lt(abs(ours$p_value[1, 2] - theirs$signif), 0.007)
    expect_equal(
      rsa(v[1:2], method = method, partial = v$nutrients)[1, 2],
      vegan::mantel.partial(v$plants, v$soil, v$nutrients, method, permutations = 0)$statistic
    )
  }
})

test_that("procrustes of principal coordinates is vegan's protest", {
  skip_if_not_installed("vegan")
  v <- vare()
  maps <- lapply(v[1:2], cmdscale, k = 3)
  expect_equal(procrustes(maps)[1, 2], vegan::protest(maps[[1]], maps[[2]], permutations = 1)$t0)
})

test_that("a dist, its square and its points give the same", {
  x <- scale(mtcars[1:6])
  y <- scale(mtcars[7:11])
  square <- as.matrix(dist(y))
  expect_equal(linear_cka(list(dist(x), square)), linear_cka(list(x, y)))
  expect_equal(cka(list(dist(x), as.data.frame(square))), cka(list(x, y)))
  expect_equal(sample_disagreement(dist(x), dist(y)), sample_disagreement(x, y))
  expect_output(print(similarity(list(dist(x), b = square))), "\"b\" taken for dissimilarities")
  weight <- list(wt = dist(x[, 6]))
  confounded <- similarity(list(dist(x), dist(y)), measure = "rsa", partial = weight)
  expect_output(print(confounded), "partial ?= ?\"wt\"")
  both <- list(x = x, y = dist(y))
  expect_equal(rsa(both[1], other = both), rsa(both)[1, , drop = FALSE])
  skip_if_not_installed("cluster")
  expect_equal(rsa(list(cluster::daisy(x), dist(y))), rsa(list(x, y), "euclidean"))
})

test_that("labels of a dist are checked, and match_rows() aligns them", {
  x <- scale(USArrests)
  mats <- list(dist(x[50:1, ]), as.matrix(dist(x[c(2:50, 1), ])), x)
  expect_error(rsa(mats), "another order")
  expect_warning(matched <- match_rows(c(list(x[11:20, ]), mats)), "Kept 10")
  expect_equal(as.matrix(matched[[2]]), as.matrix(dist(x[11:20, ])))
  expect_equal(as.matrix(matched[[3]]), as.matrix(dist(x[11:20, ])))
})

test_that("a saved triangle is its dist, and a square of correlations is named", {
  x <- scale(USArrests)
  file <- withr::local_tempfile()
  write.csv(replace(as.matrix(dist(x)), upper.tri(diag(50), TRUE), NA), file, na = "")
  triangle <- read.csv(file, row.names = 1)
  expect_equal(rsa(list(triangle, x)), rsa(list(dist(x), x)))
  matched <- match_rows(list(x[50:1, ], triangle))
  expect_equal(c(matched[[2]]), c(dist(x[50:1, ])))
  expect_warning(rsa(list(cor(t(x)), x)), "Taken for features.*1 minus")
})

test_that("what cannot be compared is refused in R's words", {
  apart <- dist(scale(USArrests))
  expect_error(rsa(apart), "list\\(x, y\\)")
  expect_error(rsa(list(apart, replace(apart, 2, NA))), "matrix 2.*samples 1 and 3 is missing")
  expect_error(procrustes(list(apart, apart)), "procrustes needs.*a dist object")
  expect_error(svcca_fit(apart, apart), "holds dissimilarities")
  expect_error(ica(apart), "holds dissimilarities")
  expect_error(consistency(list(apart, apart)), "holds dissimilarities")
  expect_error(update(accumulator(), list(apart, apart)), "holds dissimilarities")
})
