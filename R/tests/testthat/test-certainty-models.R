# Models of other packages. Each is held to its own predictions on its rows.

cases <- as.data.frame(Titanic)
people <- data.frame(cases[rep(1:32, cases$Freq), 1:4], row.names = NULL)
by_sex <- c(367 / 1731, 344 / 470)
flowers <- transform(iris, bed = factor(rep(c("east", "west"), 75)))
two <- droplevels(flowers[51:150, ])

quick_map <- function(...) certainty_map(..., n_samples = 2000)

means_of <- function(map, feature, output = map$outputs[length(map$outputs)]) {
  view <- certainty_view(map, feature)
  view$mean[view$output == output]
}

expect_map <- function(map, shows, outputs, predicted, x = two) {
  expect_identical(map[c("shows", "outputs")], list(shows = shows, outputs = outputs))
  expect_output(print(map), paste("Shows:", shows))
  expect_equal(means_of(map, "bed"), as.vector(tapply(predicted, x$bed, mean)), tolerance = 0.01)
}

test_that("parsnip and workflows give probabilities, and count case weights", {
  logistic <- parsnip::logistic_reg()
  formula <- Survived ~ Class + Sex + Age
  flow <- workflows::workflow(formula, logistic)
  counted <- transform(cases, Freq = parsnip::frequency_weights(Freq))
  for (map in list(
    certainty_map(parsnip::fit(logistic, formula, people), people),
    certainty_map(parsnip::fit_xy(logistic, people[1:3], people$Survived), people),
    certainty_map(parsnip::fit(flow, people), people),
    certainty_map(parsnip::fit(logistic, formula, cases, case_weights = counted$Freq), cases[1:4]),
    certainty_map(parsnip::fit(workflows::add_case_weights(flow, Freq), counted), counted)
  )) {
    expect_identical(map$features, c("Class", "Sex", "Age"))
    expect_identical(map$outputs, c("No", "Yes"))
    expect_identical(map$shows, "probabilities")
    expect_equal(means_of(map, "Sex"), by_sex, tolerance = 1e-6)
  }
})

test_that("svm gives probabilities if it has them, and else says that it shows votes", {
  holed <- transform(two, note = c(NA, 1:99 / 7))
  formula <- Species ~ Sepal.Length + Sepal.Width
  model <- withr::with_seed(1, e1071::svm(formula, two[100:1, ], probability = TRUE))
  second <- attr(predict(model, two, probability = TRUE), "probabilities")[, "virginica"]
  expect_map(quick_map(model, holed), "probabilities", levels(two$Species), second)
  voter <- e1071::svm(formula, two)
  expect_map(quick_map(voter, two), "votes", levels(two$Species), fitted(voter) == "virginica")
})

test_that("mixed models use their groups, however many and however they are coded", {
  trial <- withr::with_seed(1, {
    rows <- data.frame(id = rep(1:51, each = 4), x = rnorm(204), bed = c("east", "west"))
    transform(rows, y = x + rnorm(51)[id] + rnorm(204, sd = 0.3))
  })
  for (x in list(trial, transform(trial, id = paste("subject", id)), trial[1:40, ])) {
    for (model in list(lme4::lmer(y ~ x + (1 | id), x), nlme::lme(y ~ x, x, ~ 1 | id))) {
      map <- certainty_map(model, x)
      expect_identical(map$features[map$is_used], c("id", "x"))
      view <- certainty_view(map, "id")
      expected <- tapply(fitted(model), x$id, mean)[as.character(view$id)]
      expect_equal(view$mean, as.vector(expected), tolerance = 0.01)
    }
  }
  model <- lme4::glmer(y > 0 ~ x + (1 | id), trial, binomial)
  expect_map(quick_map(model, trial), "probabilities", c("FALSE", "TRUE"), fitted(model), trial)
})

test_that("nested groups are mapped, though an effect mixes them", {
  x <- as.data.frame(nlme::Pixel)
  x$Side <- paste(x$Dog, x$Side)
  nested <- lme4::lmer(pixel ~ day + (1 | Dog / Side), x)
  for (model in list(nested, nlme::lme(pixel ~ day, x, ~ 1 | Dog / Side))) {
    map <- quick_map(model, x)
    expected <- tapply(fitted(model), x$Dog, mean)
    expect_equal(means_of(map, "Dog"), as.vector(expected))
  }
})

test_that("incomplete rows that a model cannot predict are left out, of held-out data too", {
  recipe <- recipes::recipe(Temp ~ Ozone + Wind, airquality)
  flow <- parsnip::fit(workflows::workflow(recipe, parsnip::linear_reg()), airquality[1:100, ])
  plain <- lm(Temp ~ Ozone + Wind, airquality[1:100, ])
  later <- airquality[60:153, ]
  known <- later[!is.na(later$Ozone), ]
  for (model in list(flow, plain)) {
    map <- quick_map(model, later)
    expect_identical(map$n_unfitted, sum(is.na(later$Ozone)))
    spread <- coef(plain)[["Ozone"]] * sqrt(mean((known$Ozone - mean(known$Ozone))^2))
    expect_equal(certainty_importance(map)$importance[1], spread)
  }
})

test_that("a workflow gets the columns that its recipe carries along", {
  x <- transform(two, name = paste("flower", 1:100))
  recipe <- recipes::update_role(recipes::recipe(Petal.Width ~ ., x), name, new_role = "label")
  model <- parsnip::fit(workflows::workflow(recipe, parsnip::linear_reg()), x)
  expect_map(quick_map(model, x), "values", "Petal.Width", fitted(lm(Petal.Width ~ ., two)))
})

test_that("a binomial glmmPQL gives probabilities of its own response", {
  x <- MASS::bacteria
  model <- MASS::glmmPQL(y ~ trt + I(week > 2), ~ 1 | ID, binomial, x, verbose = FALSE)
  map <- quick_map(model, x)
  expect_identical(map$outputs, c("n", "y"))
  expect_false("y" %in% map$features)
  expect_equal(means_of(map, "trt"), as.vector(tapply(plogis(fitted(model)), x$trt, mean)))
})

test_that("the response is never a feature", {
  formula <- Petal.Width ~ Petal.Length + bed
  withr::local_seed(1)
  forest <- parsnip::set_engine(parsnip::rand_forest("regression", trees = 20), "ranger")
  for (model in list(
    ranger::ranger(formula, two, num.trees = 20),
    ranger::ranger(x = two[c(3, 6)], y = two$Petal.Width, num.trees = 20),
    randomForest::randomForest(two[c(3, 6)], two$Petal.Width, ntree = 20),
    parsnip::fit(parsnip::linear_reg(), formula, two),
    parsnip::fit(forest, formula, two),
    parsnip::fit(workflows::workflow(formula, forest), two),
    nls(Petal.Width ~ a * Petal.Length^b + (bed == "east") * d, two, list(a = 1, b = 1, d = 0))
  )) {
    map <- quick_map(model, two)
    expect_identical(map$features[map$is_used], c("Petal.Length", "bed"))
    expect_false("Petal.Width" %in% map$features)
    predicted <- if (inherits(model, "ranger")) predict(model, two)[[1]] else predict(model, two)
    expect_map(map, "values", map$outputs[1], unlist(predicted))
  }
  logged <- quick_map(ranger::ranger(log(Petal.Width) ~ bed, two, num.trees = 5), two)
  expect_identical(logged$outputs, "log(Petal.Width)")
  growth <- nlme::nlme(height ~ SSasymp(age, top, start, rate), Loblolly, top + start + rate ~ 1,
    random = top ~ 1, start = c(103, -8.5, -3.3)
  )
  expect_identical(quick_map(growth, Loblolly)$features, c("age", "Seed"))
  bayes <- e1071::naiveBayes(Species ~ Petal.Length + bed, two)
  map <- quick_map(bayes, two)
  expect_identical(map$features, c("Petal.Length", "bed"))
  expect_map(map, "probabilities", levels(two$Species), predict(bayes, two, type = "raw")[, 2])
})

test_that("ranger shows votes or probabilities, as it was fitted, and draws no random numbers", {
  withr::local_seed(1)
  voter <- ranger::ranger(Species ~ ., two, num.trees = 21)
  votes <- predict(voter, two)$predictions == "virginica"
  forest <- ranger::ranger(Species ~ ., two, num.trees = 20, probability = TRUE)
  second <- predict(forest, two)$predictions[, 2]
  before <- .Random.seed
  expect_map(quick_map(voter, two), "votes", levels(two$Species), votes)
  expect_map(quick_map(forest, two), "probabilities", levels(two$Species), second)
  expect_identical(.Random.seed, before)
})

test_that("binary xgboost and nnet have two classes", {
  withr::local_seed(1)
  classes <- levels(two$Species)
  boosted <- xgboost::xgboost(two[-5], two$Species, nrounds = 5, nthreads = 1)
  expect_map(quick_map(boosted, two[6:1]), "probabilities", classes, predict(boosted, two[-5]))
  net <- nnet::nnet(Species ~ ., two, size = 2, decay = 0.1, trace = FALSE)
  expect_map(quick_map(net, two), "probabilities", classes, fitted(net))
  coded <- transform(two, Species = as.numeric(Species == "virginica"))
  net <- nnet::nnet(Species ~ ., coded, size = 2, decay = 0.1, trace = FALSE)
  expect_map(quick_map(net, coded), "probabilities", c("0", "1"), fitted(net))
  line <- nnet::nnet(Petal.Width ~ ., two, size = 2, linout = TRUE, decay = 0.1, trace = FALSE)
  expect_map(quick_map(line, two), "values", "Petal.Width", fitted(line))
  many <- nnet::multinom(Species ~ Sepal.Length, flowers, trace = FALSE)
  last <- fitted(many)[, 3]
  expect_map(quick_map(many, flowers), "probabilities", levels(iris$Species), last, flowers)
})

test_that("a booster's objective says what it shows", {
  x <- data.matrix(flowers[-5])
  shown <- function(objective, label, ...) {
    options <- list(objective = objective, nthread = 1, ...)
    map <- quick_map(xgboost::xgb.train(options, xgboost::xgb.DMatrix(x, label), 20), x)
    expect_equal(means_of(map, "bed"), as.vector(tapply(label == max(label), flowers$bed, mean)),
      tolerance = 0.1
    )
    c(map$shows, map$outputs)
  }
  species <- as.integer(iris$Species) - 1
  expect_identical(shown("binary:logistic", species == 2), c("probabilities", "0", "1"))
  expect_identical(shown("binary:logitraw", species == 2), c("probabilities", "0", "1"))
  expect_identical(shown("multi:softprob", species, num_class = 3), c("probabilities", 0:2))
  expect_identical(shown("multi:softmax", species, num_class = 3), c("votes", 0:2))
  expect_identical(shown("reg:squarederror", species == 2), c("values", "prediction"))
})

test_that("missing numbers reach a model that accepts them, and have a bin", {
  is_missing <- is.na(airquality$Ozone)
  boosted <- xgboost::xgboost(airquality[-4], airquality$Temp, nrounds = 5, nthreads = 1)
  tree <- rpart::rpart(Temp ~ ., airquality)
  for (fit in list(list(boosted, predict(boosted, airquality[-4])), list(tree, predict(tree)))) {
    view <- certainty_view(quick_map(fit[[1]], airquality), "Ozone")
    expect_identical(view$Ozone[51], NA_real_)
    expect_equal(view$support[51], sum(is_missing))
    expect_equal(view$mean[51], mean(fit[[2]][is_missing]), tolerance = 0.005)
  }
})

test_that("incomplete rows that a model left out are dropped", {
  withr::local_seed(1)
  shifted <- `rownames<-`(airquality, 1001:1153)
  formula <- Temp ~ Ozone + Solar.R + Month
  for (model in list(
    randomForest::randomForest(formula, shifted, ntree = 20, na.action = na.omit),
    ranger::ranger(formula, shifted, num.trees = 20, na.action = "na.omit"),
    e1071::svm(formula, shifted),
    lme4::lmer(Temp ~ Ozone + Solar.R + (1 | Month), shifted),
    nls(Temp ~ a * Ozone + b * Solar.R, shifted, list(a = 1, b = 1)),
    parsnip::fit(parsnip::linear_reg(), formula, shifted),
    parsnip::fit(workflows::workflow(formula, parsnip::linear_reg()), shifted)
  )) {
    support <- certainty_view(quick_map(model, shifted), "Month")$support
    expect_equal(support, as.vector(table(na.omit(airquality)$Month)))
  }
})

test_that("predict_function stands in for predict()", {
  model <- glm(Survived ~ Sex, binomial, people)
  map <- quick_map(model, people, predict_function = function(model, rows) predict(model, rows))
  expect_identical(c(map$shows, map$features), c("values", "Class", "Sex", "Age"))
  expect_equal(means_of(map, "Sex"), qlogis(by_sex), tolerance = 1e-6)
  renamed <- setNames(people, c("Class", "gender", "Age", "Survived"))
  rename <- function(model, rows) predict(model, data.frame(Sex = rows$gender), type = "response")
  map <- quick_map(model, renamed, predict_function = rename)
  expect_identical(map$features, c("Class", "gender", "Age"))
  expect_equal(means_of(map, "gender"), by_sex, tolerance = 1e-6)
  times <- function(model, rows) model$slope * rows$cyl
  map <- quick_map(list(slope = 2), mtcars, predict_function = times)
  expect_equal(means_of(map, "cyl"), c(8, 12, 16))
  expect_error(quick_map(model, people, predict_function = sqrt), "two arguments")
})

test_that("an S4 model is asked through its own generic, and its response is no feature", {
  where <- new.env()
  methods::setClass("wrapped_glm", representation(fit = "ANY", terms = "ANY"), where = where)
  suppressMessages(methods::setGeneric("predict", where = where))
  methods::setMethod("predict", "wrapped_glm", where = where, function(object, newdata, ...) {
    stats::predict(object@fit, newdata, type = "response")
  })
  withr::defer(suppressMessages(methods::removeGeneric("predict", where)))
  fit <- glm(Species ~ Sepal.Length, binomial, two)
  map <- quick_map(methods::new("wrapped_glm", fit = fit, terms = terms(fit)), two)
  expect_map(map, "values", "Species", fitted(fit))
  expect_false("Species" %in% map$features)
})
