# Which columns an R model uses, and in what roles.

call_argument <- function(model, name) {
  call <- or_null(stats::getCall(model))
  if (is.call(call)) call[[name]]
}

names_in <- function(expressions) unique(unlist(lapply(expressions, all.vars)))

# The roles of the columns of x, as far as the model tells them. `used` are the model's inputs,
# predict() asks for the `needed`, and the `dropped` are no features. `reads` holds the expressions
# that the inputs enter by.
column_roles <- function(model, x) {
  if (is.function(model)) {
    return(NULL)
  }
  terms <- model_terms(model)
  roles <- if (is.null(terms)) roles_by_name(model, x) else roles_by_formula(model, terms)
  if (is.null(roles)) {
    return(response_roles(model))
  }
  roles$used <- as.character(names_in(roles$reads))
  roles$needed <- union(roles$needed, roles$used)
  roles$weights <- weights_of(model)
  roles$dropped <- setdiff(names_in(c(roles$response, roles$weights)), roles$used)
  # If the model does not name its response, any other column could be it.
  if (is.null(roles$target)) roles$unknown <- setdiff(names(x), c(roles$used, roles$dropped))
  roles$dropped <- c(roles$dropped, roles$unknown)
  roles
}

# The model's formula, of which some keep only what was typed in their call.
formula_of <- function(model) {
  if (inherits(model, "workflow")) {
    return(model$pre$mold$blueprint$formula)
  }
  model <- engine_of(model)
  found <- c(list(or_null(stats::formula(model))), as.list(or_null(stats::getCall(model))))
  Find(function(formula) rlang::is_call(formula, "~", 2), found)
}

# What to call a response that is made of `columns`.
target_of <- function(model, columns) {
  response <- formula_of(model)[[2]]
  if (setequal(all.vars(response), columns)) deparse1(response) else toString(columns)
}

# For a model whose inputs are not known.
response_roles <- function(model) {
  response <- all.vars(formula_of(model)[[2]])
  if (inherits(model, "model_fit")) response <- model$preproc$y_var
  if (length(response)) list(dropped = response, target = target_of(model, response))
}

# The model that parsnip or workflows have fitted, and else the model itself.
engine_of <- function(model) {
  if (inherits(model, "workflow")) model <- model$fit$fit
  if (inherits(model, "model_fit")) model$fit else model
}

model_terms <- function(model) {
  if (inherits(model, "workflow") || inherits(model, "model_fit") && length(model$preproc$x_var)) {
    return(NULL)
  }
  terms <- if (inherits(model, "model_fit")) model$preproc$terms
  if (is.null(terms)) terms <- or_null(stats::terms(engine_of(model)))
  if (is.null(terms) && isS4(model)) terms <- attr(model, "terms") # a slot
  if (inherits(terms, "terms")) terms
}

weights_of <- function(model) {
  column <- if (inherits(model, "workflow")) model$pre$actions$case_weights$col
  if (is.null(column)) call_argument(engine_of(model), "weights") else rlang::quo_get_expr(column)
}

# The terms of glmmPQL() are those of its working response.
pql_response <- function(model) eval(model$call$fixed, environment(model$terms))[[2]]

response_of <- function(model) {
  if (inherits(model, "glmmPQL")) {
    return(eval(pql_response(model), model$data, environment(model$terms)))
  }
  stats::model.response(stats::model.frame(model))
}

# For a model that keeps no terms, but the names of its inputs.
roles_by_name <- function(model, x) {
  response <- carried <- NULL
  inputs <- switch(c(intersect(class(model), named_classes), "other")[1],
    workflow = {
      blueprint <- model$pre$mold$blueprint
      response <- names(blueprint$ptypes$outcomes)
      carried <- unlist(lapply(blueprint$extra_role_ptypes, names), use.names = FALSE)
      names(blueprint$ptypes$predictors)
    },
    ranger = {
      response <- model$dependent.variable.name
      model$forest$independent.variable.names
    },
    nls = {
      formula <- stats::formula(model)
      response <- all.vars(formula[[2]])
      union(intersect(all.vars(formula[[3]]), names(x)), names(model$dataClasses))
    },
    cv.glmnet = ,
    glmnet = glmnet_inputs(model),
    model_fit = model$preproc$x_var,
    naiveBayes = names(model$tables),
    randomForest = rownames(model$importance),
    svm = colnames(model$SV),
    xgb.Booster = or_null(stats::variable.names(model))
  )
  # A model that was fitted to a matrix may take its columns by position.
  if (!length(response) && !(length(inputs) && all(inputs %in% names(x)))) {
    return(NULL)
  }
  list(
    reads = lapply(inputs, as.name), needed = carried, response = lapply(response, as.name),
    target = if (length(response)) target_of(model, response), environment = baseenv(),
    by_position = !length(response)
  )
}

named_classes <- c(
  "workflow", "ranger", "nls", "model_fit", "naiveBayes", "randomForest", "svm", "xgb.Booster",
  "cv.glmnet", "glmnet"
)

roles_by_formula <- function(model, terms) {
  variables <- as.list(attr(terms, "variables"))[-1]
  prepared <- as.list(attr(terms, "predvars"))[-1]
  if (!length(prepared)) prepared <- variables
  is_response <- seq_along(variables) == attr(terms, "response")
  is_used <- seq_along(variables) %in% attr(terms, "offset")
  if (length(attr(terms, "factors"))) is_used <- is_used | rowSums(attr(terms, "factors")) > 0
  engine <- engine_of(model)
  offset <- call_argument(engine, "offset")
  random <- random_effects(engine)
  response <- if (inherits(model, "glmmPQL")) c(pql_response(model)) else variables[is_response]
  reads <- c(variables[is_used], offset, lapply(random$columns, as.name))
  list(
    reads = reads,
    needed = names_in(variables[!is_response]),
    response = response,
    target = if (length(response)) deparse1(response[[1]]),
    as_levels = c(unlist(lapply(reads, columns_made_factors)), random$groups),
    transforms = Filter(is.call, c(prepared[is_used], offset)),
    environment = environment(terms),
    by_position = FALSE
  )
}

# The columns of a mixed model's random effects, which its terms leave out, and those that group.
random_effects <- function(model) {
  if (inherits(model, "lme")) {
    groups <- all.vars(nlme::getGroupsFormula(model))
    slopes <- names_in(stats::formula(model$modelStruct$reStruct))
    return(list(columns = c(slopes, groups), groups = groups))
  }
  bars <- bars_in(formula_of(model)[[3]])
  list(columns = names_in(bars), groups = names_in(lapply(bars, `[[`, 3)))
}

# The terms such as (x | id) in a sum. A loop, since a sum of many columns is nested deeply.
bars_in <- function(sum) {
  parts <- list()
  while (rlang::is_call(sum, c("+", "-"), 2)) {
    parts <- c(sum[[3]], parts)
    sum <- sum[[2]]
  }
  inside <- lapply(Filter(function(part) rlang::is_call(part, "("), c(sum, parts)), `[[`, 2)
  Filter(function(part) rlang::is_call(part, c("|", "||")), inside)
}

check_roles <- function(roles, x) {
  check_reads_columns(roles$reads, names(x))
  for (transform in roles$transforms) check_row_by_row(transform, x, roles$environment)
}

# predict() would take such a term from the workspace, and ignore the draws.
check_reads_columns <- function(expressions, columns) {
  for (expression in expressions) {
    if (!any(all.vars(expression) %in% columns) || "$" %in% all.names(expression)) {
      abort(paste0(
        "The model's formula uses ", deparse1(expression), ", which is not a column of x or made ",
        "from one. Pass the data that the model was fitted to, and write the formula with plain ",
        "column names and data =."
      ))
    }
  }
}

# predict() would work out mean(x) in I(x - mean(x)) afresh, from each batch of draws.
check_row_by_row <- function(transform, x, environment) {
  x <- x[intersect(names(x), all.vars(transform))]
  evaluate <- function(rows) {
    tryCatch(as.matrix(suppressWarnings(eval(transform, rows, environment))), error = identity)
  }
  together <- evaluate(x)
  if (inherits(together, "error") || nrow(together) != nrow(x)) {
    return()
  }
  agrees <- function(found, rows) isTRUE(all.equal(as.vector(found), as.vector(together[rows, ])))
  ranked <- order(together[, 1], na.last = NA)
  for (row in c(utils::head(ranked, 1), utils::tail(ranked, 1))) {
    # One row may be too few for a sound term, as in relevel(). Repeating a row never harms one.
    alone <- evaluate(x[row, , drop = FALSE])
    repeated <- c(seq_len(nrow(x)), rep(row, nrow(x)))
    is_sound <- (inherits(alone, "error") || agrees(alone, row)) &&
      agrees(evaluate(lapply(x, take_rows, repeated)), repeated)
    if (!is_sound) {
      abort(paste0(
        "The model's term ", deparse1(transform), " depends on all of the rows, so predict() ",
        "would give it another meaning on new data. Write the numbers into the formula, or make ",
        "the term a column of the data, and fit the model again."
      ))
    }
  }
}

columns_made_factors <- function(expression) {
  if (!is.call(expression)) {
    return(NULL)
  }
  parts <- as.list(expression)[-1]
  makers <- c("factor", "as.factor", "ordered", "as.ordered", "as.character", "interaction")
  direct <- if (any(all.names(expression[[1]]) %in% makers)) Filter(is.name, parts)
  c(vapply(direct, as.character, ""), unlist(lapply(parts, columns_made_factors)))
}

# Whether the formula and the model give finite values with the column `name` at `value`.
is_defined_at <- function(name, value, x, roles, predict) {
  x[[name]][1] <- value
  is_finite <- function(values) {
    first <- if (is.null(dim(values))) values[1] else as.matrix(values)[1, ]
    !anyNA(first) && !any(is.infinite(first))
  }
  transforms <- Filter(function(call) name %in% all.vars(call), roles$transforms)
  tryCatch(
    suppressWarnings({
      results <- lapply(transforms, eval, x, roles$environment)
      all(vapply(results, is_finite, NA)) && is_finite(as_predictions(predict(utils::head(x))))
    }),
    error = function(error) FALSE
  )
}
