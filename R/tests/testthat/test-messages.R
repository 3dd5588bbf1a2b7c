x <- scale(quakes[1:60, 1:2], scale = FALSE)
y <- as.matrix(quakes[1:60, 3:5])
pair <- list(a = x, b = y)
fit <- results$ica
runs <- suppressWarnings(consistency_ensemble(x, ica, random_states = 2))
map <- results$certainty_map
file <- withr::local_tempfile(fileext = ".json")

# A call that works, for each export but the measures, and for each method that has options.
good_calls <- c(
  alist(
    similarity(mats = pair),
    score_difference(x = results$similarity, first = 1:2, second = 2:3),
    compare_groups(x = results$similarity, labels = c(1, 1, 2, 2)),
    sample_disagreement(x = x, y = y),
    svcca_fit(x = x, y = y),
    predict.repcheck_svcca(object = results$svcca, x = USArrests[1:2], y = USArrests[3:4]),
    augment.repcheck_svcca(x = results$svcca, data = USArrests),
    plot.repcheck_similarity(x = results$similarity, kind = "map"),
    update.repcheck_accumulator(object = accumulator(), batch = pair),
    merge.repcheck_accumulator(x = accumulator(), y = accumulator()),
    dissimilarity(x = y),
    dissimilarity(x = y, distance = "crossnobis", conditions = 1:60 %% 4, runs = 1:60 %% 5),
    evaluate_models(subjects = list(dist(x), dist(y)), models = list(y)),
    differences(x = results$evaluation),
    match_rows(mats = pair),
    match_features(a = x, b = y),
    consistency(embeddings = list(x, x)),
    consistency_ensemble(x = x, estimator = ica, random_states = 2),
    consistency_curve(x = x, estimator = ica, param_name = "n_components", param_range = 2),
    stability(object = runs, newdata = x),
    predict.repcheck_ensemble(object = runs),
    summary.repcheck_ensemble(object = runs),
    augment.repcheck_ensemble(x = runs),
    plot.repcheck_consistency(x = results$consistency),
    ica(x = y),
    clean(model = fit, x = y),
    inverse_transform(model = fit),
    predict.repcheck_ica(object = fit, newdata = y),
    residuals.repcheck_ica(object = fit, newdata = y),
    augment.repcheck_ica(x = fit),
    tidy.repcheck_ica(x = fit),
    plot.repcheck_ica(x = fit),
    save_model(model = fit, path = file),
    load_model(path = file),
    certainty_map(model = lm(dist ~ speed, cars), x = cars, n_samples = 200),
    certainty_view(map = map, "wt"),
    certainty_effect(map = map, feature = "wt"),
    certainty_importance(map = map),
    plot.repcheck_certainty_map(x = map, y = "wt")
  ),
  lapply(setdiff(measure_names, "rtd"), function(name) call(name, mats = quote(pair))),
  if (reticulate::py_module_available("ripser")) alist(rtd(mats = pair))
)

bad_values <- list(
  "nonsense", c("correlation", "euclidean"), -1.5, Inf, NA_real_, NA, c(TRUE, FALSE), c(2, NA),
  character(), list(a = 1, b = list(NULL)), list(sum, 2), function(...) 1, factor("a"), diag(2),
  data.frame(a = 1:2), emptyenv(), y ~ x, as.Date("2020-01-01"), 2i
)

python_syntax <- paste0(
  "\\b(None|True|False|nan|inf|dict|tuple|ndarray|dtype|numpy|NumPy|pandas|str|[A-Z]\\w+Error)\\b|",
  "\\bnp[.]|[{}]|(^|\\s)\\[|<(?!environment)\\w.*>|0x[0-9a-f]|'\\w+'|\\d[.]0\\b|\\dj\\b"
)

# The errors and warnings of a call.
conditions_of <- function(call) {
  found <- list()
  keep <- function(condition) {
    found <<- c(found, list(condition))
    tryInvokeRestart("muffleWarning")
  }
  tryCatch(withCallingHandlers(eval(call), warning = keep), error = keep)
  found
}

test_that("every export with arguments has a good call", {
  takes_none <- Filter(function(name) !length(formals(name)), getNamespaceExports("repcheck"))
  called <- vapply(good_calls, function(call) as.character(call[[1]]), "")
  generics <- c("tidy", "glance", "augment", "autoplot")
  expect_contains(c(called, takes_none, generics, "rtd"), getNamespaceExports("repcheck"))
})

faults_with <- function(value, good_call, argument) {
  good_call[[argument]] <- call("quote", value)
  is_fault <- function(condition) {
    !inherits(condition, c("repcheck_input_error", "repcheck_warning")) ||
      grepl(python_syntax, conditionMessage(condition), perl = TRUE)
  }
  faults <- Filter(is_fault, conditions_of(good_call))
  sprintf("%s: %s", deparse1(good_call), vapply(faults, conditionMessage, ""))
}

test_that("a bad value of any argument gets a message of ours, with no Python in it", {
  withr::local_dir(withr::local_tempdir()) # "nonsense" is a good name for a file
  for (good_call in good_calls) {
    name <- as.character(good_call[[1]])
    expect_no_error(suppressWarnings(eval(good_call)))
    arguments <- sub("...", "unknown", names(formals(name)), fixed = TRUE)
    if (grepl(".", name, fixed = TRUE)) arguments <- arguments[-1] # it was dispatched on
    faults <- lapply(arguments, function(one) lapply(bad_values, faults_with, good_call, one))
    expect_identical(unlist(faults), character())
  }
})

test_that("options are printed as R writes them", {
  result <- similarity(pair, measure = "ridge_predictivity", penalties = c(1, 2.5), folds = 3)
  expect_output(print(result), "penalties=c(1, 2.5), folds=3", fixed = TRUE)
  expect_error(rsa(pair, c("correlation", "euclidean")), 'be c("correlation", "e', fixed = TRUE)
  expect_error(dissimilarity(y, "minkowski", p = "a"), 'cannot take p="a".$')
})

test_that("no help page shows Python's words", {
  pages <- tools::Rd_db("repcheck")
  text <- unlist(lapply(pages, function(page) paste(as.character(page), collapse = "")))
  words <- "(?<![.] )\\bNone\\b|\\b(True|False|ndarray|dict|tuple|int|bool|float)\\b|>>>|\\bnp[.]"
  expect_identical(names(grep(words, text, perl = TRUE, value = TRUE)), character())
})
