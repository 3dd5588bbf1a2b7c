sepal <- as.matrix(iris[1:2])
petal <- as.matrix(iris[3:4])

test_that("cca agrees with cancor, and lin_reg with lm", {
  expect_equal(cca(list(sepal, petal), "pillai")[1, 2], mean(cancor(sepal, petal)$cor))
  explained <- function(x, y) 1 - sum(residuals(lm(y ~ x))^2) / sum(scale(y, scale = FALSE)^2)
  expect_equal(
    lin_reg(list(sepal, petal))[1, 2], (explained(sepal, petal) + explained(petal, sepal)) / 2
  )
})

test_that("the list's names label the matrix, even repeated or partial ones", {
  expect_null(dimnames(svcca(list(sepal, petal))))
  labels <- c("a", "a", "")
  scores <- svcca(setNames(list(sepal, petal, sepal), labels))
  expect_identical(dimnames(scores), list(labels, labels))
  expect_identical(svcca(list(only = sepal)), matrix(1, dimnames = list("only", "only")))
})

test_that("every container gives the bits of its values", {
  counts <- round(10 * sepal)
  expected <- svcca(list(counts, petal))
  containers <- list(
    as.data.frame(counts), tibble::as_tibble(counts), `storage.mode<-`(counts, "integer"),
    Matrix::Matrix(counts), Matrix::Matrix(counts, sparse = TRUE), stats::ts(counts),
    data.frame(both = I(counts)), scale(counts, FALSE, FALSE), as.table(counts)
  )
  for (container in containers) expect_identical(svcca(list(container, petal)), expected)
  expect_identical(svcca(list(petal > 2, sepal)), svcca(list((petal > 2) + 0, sepal)))
  expect_equal(cca(list(sepal[, 1], 1:150))[1, 2], cor(sepal[, 1], 1:150)^2)
})

test_that("sparse matrices that store half their cells are read whole", {
  dense <- unname(crossprod(round(matrix(sin(1:60), 10))))
  others <- list(Matrix::Matrix(dense, sparse = TRUE), Matrix::Diagonal(6))
  expect_warning(expected <- dot_product(list(dense, diag(6))), "Taken for features")
  expect_identical(dot_product(others), expected)
})

test_that("refusals are classed, count from 1 and carry no traceback", {
  holed <- matrix(1:300, 150)
  holed[3, 2] <- NA
  error <- expect_error(svcca(list(a = sepal, b = holed)), class = "repcheck_input_error")
  expect_match(conditionMessage(error), "^In matrix \"b\", row 3, column 2 is missing \\(NA")
  expect_no_match(conditionMessage(error), "Traceback|py_last_error")
  expect_error(svcca(list(c(TRUE, NA, FALSE))), "row 2, column 1 is missing")
  expect_error(svcca(list(iris)), "\"Species\" holds factor", class = "repcheck_type_error")
  expect_error(svcca(list(as.matrix(iris))), "holds text")
  expect_error(svcca(list(iris$Species)), "holds factor")
  expect_error(svcca(list(Sys.Date() + 1:3)), "holds Date")
  expect_error(svcca(list(sepal + 1i)), "complex")
  expect_error(svcca(list(iris3)), "3 dimensions")
  expect_error(svcca(list(sepal, NULL)), "matrix 2 has 0")
  expect_error(svcca(sepal), "list\\(x, y\\)")
  expect_error(svcca(list(sepal), c("yanai", "pillai")), "The choices are")
  expect_error(svcca(list(sepal), variance = NA), "variance cannot be NA")
  expect_error(similarity(list(sepal), debiased = NA), "debiased cannot be NA")
  expect_error(mutual_knn(list(sepal), k = NA_integer_), "k cannot be NA")
  expect_error(svcca(list(dist(sepal), dist(petal))), "matrix 1 holds dissimilarities")
})

test_that("what write.csv leaves behind is refused", {
  file <- withr::local_tempfile()
  for (rows in list(1:150, seq(2, 150, 3), order(iris$Sepal.Width)[1:70])) {
    write.csv(iris[rows, 1:4], file)
    expect_error(svcca(list(read.csv(file))), "\"X\" holds row numbers.*row.names = 1")
  }
})

test_that("a file with decimal commas, read as a plain CSV, is refused", {
  file <- withr::local_tempfile()
  write.csv2(data.frame(id = 1:20, size = 1:20 + 0.25), file, row.names = FALSE)
  expect_error(svcca(list(read.csv(file))), "wrong separator.*read.csv2")
})

test_that("reordered row labels are refused and unrelated ones matched by position", {
  expect_error(svcca(list(iris[1:2], iris[150:1, 3:4])), "another order")
  expect_error(svcca(list(as.matrix(USArrests), USArrests[50:1, ])), "row 1 is \"Alabama\"")
  expect_identical(
    svcca(list(USArrests, LifeCycleSavings)),
    svcca(lapply(list(USArrests, LifeCycleSavings), function(x) unname(as.matrix(x))))
  )
})

test_that("labels in another encoding than the session's do no harm", {
  colnames(sepal) <- c("caf\xe9", "b")
  scores <- svcca(setNames(list(sepal, petal), c("caf\xe9", "b")))
  expect_identical(unname(scores), svcca(list(unname(sepal), petal)))
})

test_that("a warning is classed and comes on every call", {
  for (call in 1:2) {
    expect_warning(svcca(list(sepal, rep(1, 150))), "matrix 2", class = "repcheck_warning")
  }
})

test_that("an identifier is refused, and match_rows() is the way on", {
  x <- data.frame(SubjectID = 100000 + 0:149, iris[1:2])
  y <- tibble::tibble(iris[3:4], SubjectID = 100000L + 0:149)[150:1, ]
  expect_error(cca(list(x, y)), "match_rows(mats, by = \"SubjectID\")", fixed = TRUE)
  y$Petal.Width[1] <- NA
  expect_warning(both <- match_rows(list(x = x, y = y), "SubjectID"), "1 with a missing")
  expect_s3_class(both$y, "tbl_df")
  expect_identical(rownames(both$x)[1], "100000")
  expect_equal(cca(both)["x", "y"], mean(cancor(iris[-150, 1:2], iris[-150, 3:4])$cor^2))
})

test_that("match_rows() takes dates, vectors, sparse matrices and frames that lost rows", {
  days <- as.Date("2020-01-01") + 0:2
  times <- data.frame(day = as.POSIXct(rev(days)), b = 3:1)
  expect_identical(match_rows(list(data.frame(day = days, a = 1:3), times), "day")[[2]]$b, 1:3)
  sparse <- Matrix::Matrix(cbind(c(c = NA, b = 2, a = 1), 0), sparse = TRUE)
  expect_warning(both <- match_rows(list(factor(c(a = "u", b = "v", c = "w")), sparse)), "Kept 2")
  expect_identical(lapply(both, NROW), list(2L, 2L))
  expect_identical(both[[2]][, 1], c(a = 1, b = 2))
  expect_warning(both <- match_rows(list(airquality[3:4], na.omit(airquality[1:2]))), "42 of")
  expect_identical(both[[1]], na.omit(airquality)[3:4], ignore_attr = "na.action")
  expect_error(match_rows(list(iris, iris[1:9, ])), "no row labels")
  expect_identical(match_rows(list(c(a = 1))), list(c(a = 1)))
})

test_that("a vast list of matrices is refused before it is converted", {
  expect_error(svcca(rep(list("unread"), 1e6)), class = "repcheck_too_large_error")
})
