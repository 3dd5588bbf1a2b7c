# The R side of in_r.py. A line of JSON prepares a call; an empty line runs it and prints its time.
library(repcheck)
options(warn = -1)
set.seed(0)

of_map <- function(x, read) {
  x <- as.data.frame(x)
  model <- lm(y ~ ., cbind(x, y = rowSums(x)))
  function() read(certainty_map(model, x))
}

each_feature <- function(x, read) of_map(x, function(map) lapply(map$features, read, map = map))

# The counterpart of an entry of suites/sizes.py, as a function of no arguments.
prepare <- function(name, mats, components) {
  x <- mats[[1]]
  delayedAssign("model", ica(x, components))
  switch(name,
    accumulator = {
      batches <- lapply(split(seq_len(nrow(x)), cut(seq_len(nrow(x)), 10)), function(rows) {
        lapply(mats, function(matrix) matrix[rows, ])
      })
      function() svcca(Reduce(update, batches, accumulator()))
    },
    match_rows = {
      frames <- lapply(mats, function(matrix) data.frame(id = sample(nrow(x)), matrix))
      function() match_rows(frames, by = "id")
    },
    score_difference = function() {
      result <- similarity(c(mats, mats), interval = 0.95)
      labels <- seq_along(result$row_labels) %% 2
      list(score_difference(result, 1:2, c(1, 3)), compare_groups(result, labels))
    },
    sample_disagreement = function() sample_disagreement(x, mats[[2]]),
    dissimilarity = function() dissimilarity(x),
    evaluate_models = function() differences(evaluate_models(mats, mats)),
    match_features = function() match_features(x, mats[[2]]),
    svcca_fit = function() svcca_fit(x, mats[[2]]),
    ica = function() ica(x, components),
    inverse_transform = function() inverse_transform(model, predict(model, x)),
    clean = function() clean(model, x, 1),
    save_model = {
      path <- tempfile(fileext = ".json")
      function() load_model(save_model(model, path))
    },
    consistency_ensemble = function() {
      runs <- consistency_ensemble(x, model, resample = "bootstrap")
      list(predict(runs, x), stability(runs))
    },
    consistency_curve = function() {
      consistency_curve(x, model, "n_components", 2:3, resample = "bootstrap")
    },
    certainty_view = each_feature(x, certainty_view),
    certainty_effect = each_feature(x, certainty_effect),
    certainty_importance = of_map(x, certainty_importance),
    {
      of_matrices <- getExportedValue("repcheck", name)
      function() of_matrices(mats)
    }
  )
}

read_matrices <- function(path, shape) {
  connection <- file(path, "rb")
  on.exit(close(connection))
  lapply(seq_len(shape[1]), function(index) {
    matrix(readBin(connection, "double", prod(shape[-1])), shape[2])
  })
}

requests <- file("stdin", "r")
while (length(line <- readLines(requests, 1))) {
  started <- Sys.time()
  if (nzchar(line)) {
    request <- jsonlite::fromJSON(line)
    run <- prepare(request$name, read_matrices(request$file, request$shape), request$components)
  } else {
    run()
  }
  finished <- Sys.time()
  cat(as.numeric(finished) - as.numeric(started), "\n")
  flush(stdout())
}
