loans <- withr::with_seed(1, {
  rows <- data.frame(
    income = round(exp(rnorm(200, 3, 1)), 1),
    age = sample(20:90, 200, replace = TRUE),
    home = sample(c("own", "rent", "with family"), 200, replace = TRUE),
    insured = runif(200) < 0.5
  )
  odds <- 3 - log(rows$income) + (rows$home == "rent")
  rows$outcome <- ifelse(runif(200) < plogis(odds), "default", "repaid")
  rows
})

quick_map <- function(...) certainty_map(..., n_samples = 2000)

spread <- function(values) sqrt(mean((values - mean(values))^2))

batches_for <- function(x) {
  seen <- list()
  quick_map(function(rows) {
    seen[[length(seen) + 1]] <<- rows
    numeric(NROW(rows))
  }, x)
  seen
}

test_that("a binomial glm is mapped on the response scale, with its labels", {
  model <- glm(factor(outcome) ~ home + insured, binomial, loans)
  map <- quick_map(model, loans)
  expect_identical(map$outputs, c("default", "repaid"))
  expect_false("outcome" %in% map$features)
  view <- certainty_view(map, "home")
  expect_identical(levels(view$home), c("own", "rent", "with family"))
  repaid <- as.vector(tapply(fitted(model), loans$home, mean))
  expect_equal(view$certainty, as.vector(rbind(1 - repaid, repaid)))
  expect_identical(certainty_view(map, "insured")$insured, rep(c(FALSE, TRUE), each = 2))
})

test_that("every form of a binomial response has labels", {
  labels_of <- function(formula) quick_map(glm(formula, binomial, mtcars), mtcars)$outputs
  expect_identical(labels_of(am ~ wt), c("0", "1"))
  expect_identical(labels_of(mpg > 20 ~ qsec), c("FALSE", "TRUE"))
  expect_warning(lumped <- labels_of(factor(gear) ~ wt), "first against all others")
  expect_identical(lumped, c("3", "not 3"))
  expect_identical(labels_of(cbind(carb, 8 - carb) ~ wt), c("failure", "success"))
})

test_that("other glms and lms are regressions on the response scale", {
  counts <- certainty_view(quick_map(glm(carb ~ factor(cyl), poisson, mtcars), mtcars), "cyl")
  expect_equal(counts$mean, as.vector(tapply(mtcars$carb, mtcars$cyl, mean)))
  expect_named(counts, c("cyl", "output", "mean", "stderr", "support", "draws"))
  model <- lm(mpg ~ wt + hp, mtcars)
  effect <- na.omit(certainty_effect(quick_map(model, mtcars), "wt"))
  expect_equal(diff(effect$effect), diff(effect$wt) * coef(model)[["wt"]])
  both <- quick_map(lm(cbind(mpg, hp) ~ wt, mtcars), mtcars)
  expect_identical(both$outputs, c("mpg", "hp"))
  expect_false(both$is_classifier)
})

test_that("rpart gives class probabilities, from text columns too", {
  tree <- rpart::rpart(outcome ~ home + insured, loans, cp = 0)
  view <- certainty_view(quick_map(tree, loans), "home")
  expect_equal(
    view$mean[view$output == "default"],
    as.vector(tapply(predict(tree)[, "default"], loans$home, mean))
  )
  expect_identical(quick_map(rpart::rpart(Species ~ ., iris), iris)$outputs, levels(iris$Species))
  expect_false(quick_map(rpart::rpart(mpg ~ ., mtcars), mtcars)$is_classifier)
})

test_that("a predict method that gives labels is asked for probabilities", {
  registerS3method("predict", "labeller", function(object, newdata, type = "class", ...) {
    rep(if (type == object$type) 0.8 else factor("b", c("a", "b")), nrow(newdata))
  })
  certainty_with <- function(type) {
    map <- quick_map(structure(list(type = type), class = "labeller"), loans)
    certainty_view(map, "insured")$certainty[1:2]
  }
  expect_equal(certainty_with("probs"), c(0.2, 0.8))
  expect_equal(certainty_with("none"), c(0, 1))
})

test_that("terms that fail beyond the data get input inside it", {
  model <- lm(age ~ log(income), loans)
  view <- certainty_view(quick_map(model, loans, bandwidth = 0.02), "home")
  expect_true(all(view$mean > min(fitted(model)) & view$mean < max(fitted(model))))
  for (model in list(
    lm(mpg ~ sqrt(5.424 - wt) + poly(hp, 2) + scale(qsec), mtcars),
    lm(mpg ~ cut(wt, c(1.5, 3, 5.5)), mtcars),
    glm(carb ~ hp, poisson, mtcars, offset = log(wt - 1.5)),
    lm(mpg ~ relevel(factor(cyl), "6") + factor(vs, labels = c("v", "s")), mtcars),
    loess(mpg ~ wt, mtcars)
  )) {
    for (bandwidth in list("auto", 0.02)) {
      map <- quick_map(model, mtcars, bandwidth = bandwidth)
      expect_false(anyNA(certainty_view(map, "am")$mean))
    }
  }
})

test_that("a few decimals are levels, which the model may read exactly", {
  for (formula in c(
    len ~ supp + I(dose == 0.5), len ~ supp * I(dose %in% c(1, 2)), len ~ dose + I(dose == 1),
    len ~ supp + match(dose, c(2, 0.5, 1))
  )) {
    model <- lm(formula, ToothGrowth)
    view <- certainty_view(quick_map(model, ToothGrowth, adaptive = FALSE), "dose")
    expect_identical(view$dose, c(0.5, 1, 2))
    expect_equal(view$mean, as.vector(tapply(fitted(model), ToothGrowth$dose, mean)))
  }
  picky <- function(rows) if (all(rows$dose %in% c(0.5, 1, 2))) rows$dose else stop("no such dose")
  expect_equal(certainty_view(quick_map(picky, ToothGrowth), "dose")$mean, c(0.5, 1, 2))
})

test_that("a function that looks up many integer codes gets each row's own", {
  shops <- withr::with_seed(1, data.frame(code = sort(sample(9000, 80)), risk = runif(80)))
  look_up <- function(rows) shops$risk[match(rows$code, shops$code)]
  expect_equal(certainty_importance(quick_map(look_up, shops))$importance[1], spread(shops$risk))
  view <- certainty_view(quick_map(look_up, shops, categorical = "code"), "code")
  expect_identical(levels(view$code), as.character(shops$code))
  expect_equal(view$mean, shops$risk)
})

test_that("whole-number weights count as that many rows", {
  people <- as.data.frame(Titanic)
  model <- glm(Survived ~ Class + Sex + Age, binomial, people, weights = Freq)
  survival <- xtabs(Freq ~ Class + Survived, people)
  shuffled <- data.frame(people[32:1, ], row.names = NULL)
  for (x in list(people, people[1:3], shuffled)) {
    map <- quick_map(model, x)
    expect_identical(map$features, c("Class", "Sex", "Age"))
    view <- subset(certainty_view(map, "Class"), output == "Yes")
    expect_equal(view$support, unname(rowSums(survival)))
    expect_equal(view$mean, unname(proportions(survival, 1)[, "Yes"]), tolerance = 1e-6)
  }
  pair <- certainty_view(map, "Class", "Age")
  expect_identical(subset(pair, Class == "Crew" & Age == "Child")$support, c(0, 0))
  expect_output(print(map), "around 2,201 rows.*not predicted: 8")
  everyone <- quick_map(model, people[rep(1:32, people$Freq), 1:3] |> data.frame(row.names = NULL))
  expect_equal(certainty_effect(map, "Class"), certainty_effect(everyone, "Class"))
  tree <- rpart::rpart(Survived ~ Class + Sex + Age, people, weights = Freq)
  expect_equal(certainty_view(quick_map(tree, people), "Sex")$support, c(1731, 1731, 470, 470))
})

test_that("successes and failures count as rows, in binned columns too", {
  trials <- data.frame(dose = sqrt(1:60), hit = rep(c(1, 90, 2, 300, 8), 12), miss = 60:1)
  model <- glm(cbind(hit, miss) ~ dose, binomial, trials)
  totals <- trials$hit + trials$miss
  map <- certainty_map(model, trials, bandwidth = 0.02)
  view <- subset(certainty_view(map, "dose"), output == "success")
  edges <- seq(1, sqrt(60), length.out = 51)
  mass <- sapply(trials$dose, function(at) diff(pnorm(edges, at, 0.02 * (sqrt(60) - 1))))
  expect_equal(view$support, as.vector(mass %*% totals))
  at_centers <- unname(predict(model, view, type = "response"))
  expect_lt(max(abs(view$mean - at_centers), na.rm = TRUE), 0.01)
  expect_equal(certainty_importance(map)$importance, spread(rep(fitted(model), totals)))
})

test_that("a code for never keeps its own prediction", {
  visits <- withr::with_seed(1, {
    days <- ifelse(runif(5000) < 0.8, 999, sample(0:120, 5000, replace = TRUE))
    data.frame(days, back = runif(5000) < ifelse(days == 999, 0.5, plogis(1 - days / 40)))
  })
  model <- glm(back ~ days + I(days == 999), binomial, visits)
  never <- subset(certainty_view(quick_map(model, visits), "days"), output == "TRUE")[50, ]
  expect_equal(never$mean, mean(visits$back[visits$days == 999]))
  expect_equal(never$support, sum(visits$days == 999))
})

test_that("importance ranks the features, and chooses those of the default plot", {
  withr::local_pdf(NULL)
  model <- lm(cbind(mpg, qsec) ~ wt + hp, mtcars)
  map <- quick_map(model, mtcars)
  expected <- abs(coef(model)[-1, ]) * c(spread(mtcars$wt), spread(mtcars$hp))
  means <- unname(sort(rowMeans(expected), TRUE))
  expect_equal(certainty_importance(map)$importance, c(means, rep(0, 7)))
  ranked <- certainty_importance(map, "qsec")
  expect_identical(ranked$feature[1:2], c("hp", "wt"))
  expect_equal(ggplot2::layer_data(plot(ranked))$xmax[1:2], unname(expected[2:1, "qsec"]))
  expect_identical(plot(quick_map(lm(mpg ~ wt, mtcars), mtcars))$scales$get_scales("x")$name, "wt")
  expect_error(certainty_importance(map, "hp"), "no output")
})

test_that("numeric levels stand on a numeric axis, and missing numbers apart", {
  withr::local_pdf(NULL)
  doses <- data.frame(dose = rep(c(0, 1, 2, 5, 10, 100, NA), 6), weight = c(NA, sqrt(1:41)))
  map <- quick_map(function(rows) ifelse(is.na(rows$dose), -1, 2 * rows$dose), doses)
  drawn <- plot(certainty_view(map, "dose"))$data
  expect_equal(drawn$at[1:6], c(0, 1, 2, 5, 10, 100))
  expect_equal(drawn$value, c(2 * drawn$at[1:6], -1))
  expect_identical(drawn$is_alone, 1:7 == 7)
  expect_no_warning(print(plot(map, 1:2, bins = "quantile")))
})

test_that("rows that the model did not fit are left out of its own data", {
  support <- function(model, x) certainty_view(quick_map(model, x), "home")$support
  young <- loans$age < 40
  expected <- as.vector(table(loans$home[young]))
  unknown <- transform(loans, income = ifelse(young, income, NA))
  expect_equal(support(lm(income ~ home, loans, subset = age < 40), loans), expected)
  expect_equal(support(lm(income ~ home, unknown), unknown), expected)
  expect_equal(support(lm(age ~ income, unknown, na.action = na.exclude), unknown), expected)
  expect_equal(support(rpart::rpart(income ~ age, unknown), unknown), expected)
  expect_equal(support(loess(income ~ age, loans, subset = age < 40), loans), expected)
  expect_equal(support(lm(income ~ home, loans, weights = young / 3), loans), expected)
  other <- data.frame(loans[200:1, ], row.names = NULL)
  expect_equal(sum(support(lm(income ~ home, loans, subset = age < 40), other)), 200)
})

test_that("classes are aligned by name, whichever a batch has", {
  groups <- data.frame(group = rep(c("c", "a", "b"), c(70, 29, 1)))
  votes <- function(rows) factor(rows$group, rev(unique(rows$group)))
  shares <- function(rows) as.data.frame(sapply(unique(rows$group), `==`, rows$group) + 0)
  for (model in c(votes, shares)) {
    view <- certainty_view(certainty_map(model, groups, adaptive = FALSE), "group")
    expect_setequal(levels(view$output), c("a", "b", "c"))
    expect_equal(view$certainty, as.numeric(as.character(view$group) == view$output))
  }
})

test_that("the response and unusable unused columns change nothing", {
  messy <- cbind(X = 1:200, loans, name = paste("n", 1:200), day = Sys.Date(), score = NA_real_)
  clean <- quick_map(glm(factor(outcome) ~ ., binomial, loans), loans[1:4])
  map <- quick_map(glm(factor(outcome) ~ . - X, binomial, messy[1:6]), messy)
  expect_identical(map$left_out, c("X", "name", "day", "score"))
  expect_equal(certainty_view(map, "income", "home"), certainty_view(clean, "income", "home"))
  expect_output(print(map), "Classes: default, repaid.*left out: X, name, day, score")
})

test_that("whole numbers give the same map as integers or as doubles", {
  model <- lm(income ~ age, loans)
  doubles <- transform(loans, age = as.double(age))
  expect_identical(
    certainty_view(quick_map(model, doubles), "age"), certainty_view(quick_map(model, loans), "age")
  )
  expect_type(batches_for(doubles)[[1]]$age, "double")
})

test_that("a function gets its own container and column types", {
  typed <- tibble::tibble(
    size = ordered(c("S", "L", NA, "S"), c("S", "M", "L")), count = c(1L, 500L, 90L, 7L),
    text = c("a", NA, "", "a"), flag = c(TRUE, NA, FALSE, TRUE), real = c(0, 0.5, 1, 2)
  )
  for (rows in batches_for(typed)) expect_identical(rows[0, ], typed[0, ])
  view <- certainty_view(quick_map(function(rows) is.na(rows$size), typed), "size")
  expect_identical(view$size, factor(c("S", "M", "L", NA), c("S", "M", "L")))
  expect_identical(view$mean, c(0, NaN, 0, 1))
  expect_identical(batches_for(matrix(1:6, 3))[[1]][0, ], matrix(0L, 0, 2))
  expect_identical(colnames(batches_for(as.matrix(cars))[[1]]), names(cars))
  expect_s4_class(batches_for(Matrix::Matrix(diag(3), sparse = TRUE))[[1]], "sparseMatrix")
  expect_null(dim(batches_for(c(1, 2, 4))[[1]]))
})

test_that("a model's own errors and warnings arrive as they are", {
  failing <- function(rows) stop(errorCondition("out of cheese", class = "cheese_error"))
  error <- expect_error(quick_map(failing, loans), class = "cheese_error")
  expect_identical(conditionMessage(error), "out of cheese")
  classifier <- function(rows) cbind(a = rows$insured, b = !rows$insured)
  expect_error(quick_map(classifier, loans, outlier_detector = failing), class = "cheese_error")
  grumbling <- function(rows) {
    warning("low on cheese")
    rows$age
  }
  expect_identical(capture_warnings(quick_map(grumbling, loans)), "low on cheese")
})

test_that("refusals name the cause", {
  refused <- function(code, message) expect_error(code, message, class = "repcheck_input_error")
  holed <- loans
  holed$home[3] <- NA
  as_function <- function(model) function(rows) predict(model, rows)
  refused(quick_map(as_function(lm(age ~ home, loans)), holed), '"home" is missing.*na.omit')
  holed$age[5] <- NA
  refused(quick_map(as_function(lm(income ~ age, loans)), holed), 'row 5, column "age" is missing')
  numbered <- cbind(X = 1:200, loans)
  refused(quick_map(lm(age ~ ., numbered), numbered), "row.names = 1")
  refused(quick_map(lm(loans$age ~ loans$income), loans), "loans\\$income")
  refused(quick_map(lm(age ~ income, loans), loans["home"]), "uses income")
  for (formula in c(
    age ~ I(income - mean(income)), age ~ I(income > median(income)),
    age ~ cut(income, quantile(income), include.lowest = TRUE, labels = 1:4),
    age ~ cut(income, quantile(income)), age ~ I(income / sd(income))
  )) {
    refused(quick_map(lm(formula, loans), loans), "depends on all of the rows")
  }
  refused(quick_map("model", loans), "predict")
  refused(quick_map(mean, list(1, 2)), "data frame or a matrix")
  refused(quick_map(mean, loans[0]), "no columns")
  refused(quick_map(function(rows) rows$home, loans), "class probabilities")
  map <- quick_map(lm(age ~ income, loans), loans)
  refused(certainty_view(map, 0), "from 1 to 4")
  refused(certainty_view(map), "at least one")
  refused(certainty_effect(map, 1:2), "one feature")
  refused(certainty_view(loans, 1), "certainty_map")
})

test_that("set.seed() holds when random_state is NULL", {
  means <- function(seed) {
    map <- withr::with_seed(seed, quick_map(function(rows) rows$dist, cars, random_state = NULL))
    certainty_view(map, "speed")$mean
  }
  expect_identical(means(1), means(1))
  expect_false(identical(means(1), means(2)))
})

test_that("plots show the view's numbers, and set unsupported bins apart", {
  withr::local_pdf(NULL)
  map <- quick_map(rpart::rpart(Species ~ ., iris), iris)
  view <- certainty_view(map, "Petal.Length")
  curves <- plot(view, output = "setosa")
  setosa <- view[view$output == "setosa", ]
  expect_equal(ggplot2::layer_data(curves, 1)$xmin + 0.059, setosa[[1]][is.na(setosa$mean)])
  expect_equal(curves$data$value, setosa$certainty[!is.na(setosa$mean)])
  pair <- certainty_view(map, 3, 4)
  expect_identical(nrow(ggplot2::layer_data(plot(pair), 1)), sum(is.na(pair$mean)) %/% 3L)
  expect_match(plot(certainty_effect(map, 3))$labels$title, "Accumulated local effect")
  odd <- data.frame(mean = 1:4 / 2, text = c("a", NA, "", "a"), constant = 1, flag = c(TRUE, FALSE))
  flat <- quick_map(function(rows) numeric(nrow(rows)), odd)
  expect_no_warning(print(plot(flat, 1:4)))
  expect_no_warning(print(plot(certainty_effect(flat, "text"))))
  expect_no_warning(print(plot(map)))
  expect_error(plot(certainty_view(map, 1:3)), "in pairs")
  expect_error(plot(view, output = "rose"), "no output")
})

test_that("a saved map gives views, effects and plots in a new session", {
  model <- glm(factor(outcome) ~ log(income) + home, binomial, loans)
  map <- quick_map(function(rows) predict(model, transform(rows, income = income + 1)), loans)
  path <- withr::local_tempfile(fileext = ".rds")
  saveRDS(map, path)
  script <- withr::local_tempfile(fileext = ".R", lines = c(
    "library(repcheck)", "path <- commandArgs(TRUE)", "map <- readRDS(path)",
    "pdf(NULL)", "print(plot(map))",
    "saveRDS(list(certainty_view(map, 1, 3), certainty_effect(map, 1)), path)"
  ))
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep), R_TESTS = "")
  expect_identical(system2(file.path(R.home("bin"), "Rscript"), shQuote(c(script, path))), 0L)
  expect_identical(readRDS(path), list(certainty_view(map, 1, 3), certainty_effect(map, 1)))
})

test_that("a very skewed feature is drawn by quantile", {
  areas <- data.frame(area = qlnorm(ppoints(500), 0, 2))
  map <- certainty_map(function(rows) log(rows$area), areas, n_samples = 2000)
  for (figure in list(plot(map), plot(certainty_effect(map, "area")))) {
    expect_identical(figure$scales$get_scales("x")$name, "area (by quantile)")
  }
  expect_identical(plot(map, bins = "regular")$scales$get_scales("x")$name, "area")
})
