test_that("calls that vegan takes get an error that names it", {
  utils::data("varespec", "varechem", package = "vegan", envir = environment())
  first <- vegan::rda(varespec)
  second <- vegan::rda(varechem)
  calls <- alist(
    cca(varespec), cca(varespec, varechem), cca(as.matrix(varespec), varechem[1:2], varechem[3]),
    cca(varespec ~ Al + P, varechem), cca(varespec ~ Al, data = varechem, subset = P > 30),
    cca(X = varespec, Y = varechem), cca(formula = varespec ~ ., data = varechem),
    procrustes(first, second), procrustes(X = first, Y = second), procrustes(first, Y = second),
    procrustes(as.matrix(varechem[1:2]), as.matrix(varechem[3:4]), symmetric = TRUE),
    procrustes(prcomp(varechem), prcomp(varechem[14:1]), scale = FALSE)
  )
  for (call in calls) {
    theirs <- call
    theirs[[1]] <- call("::", quote(vegan), call[[1]])
    expect_no_error(eval(theirs))
    expect_error(eval(call), deparse(theirs[[1]]), class = "repcheck_type_error")
  }
})

test_that("calls that another ica() takes get an error that names its package", {
  x <- as.matrix(faithful)
  calls <- list(
    ica = alist(
      ica(x, nc = 2), ica(X = x, nc = 2), ica(x, 2, method = "fast"), ica(x, 2, "jade"),
      ica(x, 2, maxit = 50), ica(x, 2, alg = "def"), ica(x, 2, fun = "exp")
    ),
    e1071 = alist(ica(x, lrate = 0.1), ica(x, 0.1, epochs = 2))
  )
  for (package in names(calls)) {
    for (call in calls[[package]]) {
      expect_no_error(eval(call, list(ica = getExportedValue(package, "ica"))))
      expect_error(eval(call), paste0(package, "::ica"), class = "repcheck_type_error")
    }
  }
  expect_error(ica(x, rank = 2), "Unknown argument rank. The arguments are x, n_components")
})
