# How to have an R model give class probabilities, or else votes or values.

predict_quietly <- function(model, newdata, ...) or_null(predicting(model, ...)(newdata))

check_can_predict <- function(model, argument) {
  if (!is.function(model) && !isS4(model) && !has_predict_method(model)) {
    abort(
      paste0(
        argument, " must be a function or have a predict() method, and none is loaded for the ",
        "class \"", class(model)[1], "\". If a package provides one, call library() on it first."
      ),
      type_error
    )
  }
}

users_prediction <- function(model, predict_function) {
  if (!is.function(predict_function) || length(formals(args(predict_function))) < 2) {
    abort("predict_function must be a function of two arguments, (model, newdata).", type_error)
  }
  function(newdata) predict_function(model, newdata)
}

# A function of new data that gives numbers, class probabilities or labels.
prediction_function <- function(model, rows) {
  if (is.function(model)) {
    return(model)
  }
  known <- intersect(class(model), names(own_ways))
  found <- if (length(known)) own_ways[[known[1]]](model)
  if (is.null(found)) found <- by_family(model)
  if (is.null(found)) by_type(model, rows) else found
}

# An effect moves rows between the groups of a mixed model, so nested groups meet in new ways. A
# group that the model has not seen has no random effect.
predicting <- function(model, ...) {
  if (inherits(model, "merMod")) {
    return(function(newdata) stats::predict(model, newdata, allow.new.levels = TRUE, ...))
  }
  # The predict() of stats does not find S4 methods.
  predict <- if (isS4(model)) methods::getGeneric("predict")
  if (is.null(predict)) predict <- stats::predict
  function(newdata) {
    found <- predict(model, newdata, ...)
    for (level in if (inherits(model, "lme")) rev(seq_along(model$groups)) - 1) {
      unseen <- is.na(found)
      if (any(unseen)) found[unseen] <- stats::predict(model, newdata, level = level, ...)[unseen]
    }
    found
  }
}

# Marks several columns as a regression's outputs.
of_values <- function(predict) structure(predict, is_classifier = FALSE)

of_two_classes <- function(predict, classes) {
  force(classes)
  function(newdata) {
    second <- as.vector(predict(newdata))
    matrix(c(1 - second, second), ncol = 2, dimnames = list(NULL, classes))
  }
}

model_family <- function(model) {
  family <- if (inherits(model, "glmmPQL")) model$family else or_null(stats::family(model))
  if (inherits(family, "family")) family$family
}

is_binomial <- function(model) any(model_family(model) %in% c("binomial", "quasibinomial"))

by_family <- function(model) {
  if (is.null(model_family(model))) {
    return(NULL)
  }
  predict <- predicting(model, type = "response")
  if (is_binomial(model)) of_two_classes(predict, binomial_classes(response_of(model))) else predict
}

by_type <- function(model, rows) {
  labels <- predict_quietly(model, rows)
  if (is.factor(labels) || is.character(labels)) {
    # Packages do not agree on how to ask for probabilities.
    for (type in c("prob", "probs", "raw", "posterior")) {
      found <- predict_quietly(model, rows, type = type)
      if (is.numeric(found) || is.data.frame(found)) {
        predict <- predicting(model, type = type)
        is_second <- NCOL(found) == 1 && nlevels(labels) == 2
        return(if (is_second) of_two_classes(predict, levels(labels)) else predict)
      }
    }
  }
  predicting(model)
}

by_tidymodels <- function(model) {
  fit <- if (inherits(model, "workflow")) model$fit$fit else model
  if (!identical(fit$spec$mode, "classification")) {
    return(of_values(function(newdata) unprefixed(stats::predict(model, newdata))))
  }
  if (is.null(fit$spec$method$pred$prob)) {
    return(predicting(model, type = "class"))
  }
  function(newdata) unprefixed(stats::predict(model, newdata, type = "prob"))
}

unprefixed <- function(columns) stats::setNames(columns, sub("^\\.pred_", "", names(columns)))

by_svm <- function(model) {
  if (isTRUE(model$compprob) && model$type < 2) {
    function(newdata) {
      found <- attr(stats::predict(model, newdata, probability = TRUE), "probabilities")
      found[, intersect(as.character(model$levels), colnames(found)), drop = FALSE]
    }
  }
}

by_ranger <- function(model) {
  function(newdata) {
    # Without a seed it would draw one from R's generator.
    found <- stats::predict(model, newdata, seed = 1, verbose = FALSE)$predictions
    if (model$treetype != "Classification" || is.factor(found)) {
      return(found)
    }
    factor(found, sort(model$forest$class.values))
  }
}

by_nnet <- function(model) {
  if (inherits(model, "multinom")) {
    return(NULL)
  }
  if (model$nsunits < model$nunits && !model$softmax) { # linear output units
    return(of_values(predicting(model)))
  }
  targets <- model$fitted.values + model$residuals
  if (model$n[3] == 1 && all(abs(targets - round(targets)) < 1e-8)) {
    of_two_classes(predicting(model), if (length(model$lev) == 2) model$lev else c("0", "1"))
  }
}

by_xgboost <- function(model) {
  learner <- or_null(xgboost::xgb.config(model)$learner)
  if (is.null(learner)) {
    return(NULL)
  }
  sizes <- learner$learner_model_param
  classes <- attr(model, "metadata")$y_levels
  if (is.null(classes)) classes <- as.character(seq_len(max(as.integer(sizes$num_class), 2)) - 1)
  predict <- predicting(model)
  switch(if (sizes$num_target == "1") learner$objective$name else "several targets",
    `binary:logistic` = of_two_classes(predict, classes),
    `binary:logitraw` = of_two_classes(function(newdata) stats::plogis(predict(newdata)), classes),
    `multi:softprob` = function(newdata) `colnames<-`(predict(newdata), classes),
    `binary:hinge` = ,
    `multi:softmax` = function(newdata) factor(classes[predict(newdata) + 1], classes),
    of_values(predict)
  )
}

# gbm and glmnet give the linear predictor unless asked, and an array for several outputs.
on_response_scale <- function(model, input = identity) {
  function(newdata) {
    found <- suppressMessages(stats::predict(model, input(newdata), type = "response"))
    if (length(dim(found)) < 3) as.vector(found) else rowSums(found, dims = 2)
  }
}

by_gbm <- function(model) {
  predict <- on_response_scale(model)
  is_binary <- model$distribution$name %in% c("bernoulli", "adaboost")
  if (is_binary) of_two_classes(predict, c("0", "1")) else predict
}

glmnet_of <- function(model) if (inherits(model, "cv.glmnet")) model$glmnet.fit else model

glmnet_inputs <- function(model) {
  weights <- glmnet_of(model)$beta
  rownames(if (is.list(weights)) weights[[1]] else weights)
}

by_glmnet <- function(model) {
  if (inherits(model, "glmnet") && length(model$lambda) > 1) {
    abort(paste(
      "This glmnet model is a path of", length(model$lambda), "models. Fit it with one lambda or",
      "with cv.glmnet(), or choose one in predict_function."
    ))
  }
  fit <- glmnet_of(model)
  predict <- on_response_scale(model, function(rows) if (is.list(rows)) as.matrix(rows) else rows)
  if (inherits(fit, "lognet") || is_binomial(fit)) {
    return(of_two_classes(predict, if (is.null(fit$classnames)) c("0", "1") else fit$classnames))
  }
  if (inherits(fit, "multnet")) predict else of_values(predict)
}

# For each class, a function that gives the model's prediction function, or NULL for the usual way.
own_ways <- list(
  cv.glmnet = by_glmnet,
  gbm = by_gbm,
  glmnet = by_glmnet,
  mlm = function(model) of_values(predicting(model)),
  model_fit = by_tidymodels,
  nnet = by_nnet,
  ranger = by_ranger,
  svm = by_svm,
  workflow = by_tidymodels,
  xgb.Booster = by_xgboost
)

# Failure, then success, as binomial() reads a response.
binomial_classes <- function(response) {
  if (is.factor(response)) {
    found <- levels(response)
    if (length(found) == 2) {
      return(found)
    }
    caution(paste0(
      "The response has the levels ", toString(dQuote(found, FALSE), width = 200), ". A binomial ",
      "model sets the first against all others. If some mean the same, spell them alike and fit ",
      "the model again."
    ))
    return(c(found[1], paste("not", found[1])))
  }
  if (is.logical(response)) {
    return(c("FALSE", "TRUE"))
  }
  if (NCOL(response) == 1 && all(response %in% 0:1)) c("0", "1") else c("failure", "success")
}

# A batch may hold one class only, whose column must then keep its name.
is_one_class <- function(values) is.numeric(values) && isTRUE(all(values == 1))

# lda() and others wrap their predictions in a list or a data frame.
unwrapped <- function(result) {
  if (is.list(result) && !is.data.frame(result)) {
    parts <- intersect(c("posterior", "predictions"), names(result))
    if (length(parts)) result <- result[[parts[1]]]
  }
  is_one_column <- is.data.frame(result) && ncol(result) == 1
  if (is_one_column && (names(result) == ".pred" || !is_one_class(result[[1]]))) {
    return(result[[1]])
  }
  result
}

# A factor counts as one vote.
as_predictions <- function(result) {
  result <- unwrapped(result)
  if (!is.factor(result)) {
    return(result)
  }
  votes <- outer(as.integer(result), seq_along(levels(result)), `==`)
  colnames(votes) <- levels(result)
  votes
}
