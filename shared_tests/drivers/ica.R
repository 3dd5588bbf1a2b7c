ica_fields <- function(model, newdata) {
  sources <- predict(model, newdata)
  fields <- c(
    "components", "mixing", "mean", "scale", "whitening_eigenvalues",
    "convergence", "iterations", "final_delta", "kurtosis", "identifiable",
    "eigenvalues", "explained_variance_ratio"
  )
  c(unclass(model)[fields], list(sources = sources, sizes = abs(sources)))
}

ica_fitted <- function(x, options, newdata) {
  ica_fields(do.call(repcheck::ica, c(list(x), options)), newdata)
}

ica_one_sample <- function(x, sample) {
  list(sources = predict(repcheck::ica(x, 3), unlist(sample)))
}

ica_rebuilt <- function(x, exclude) {
  model <- repcheck::ica(x, 3)
  list(data = repcheck::inverse_transform(model, predict(model, x[1:4, ]), exclude))
}

ica_reopened <- function(x, newdata) {
  path <- withr::local_tempfile(fileext = ".json")
  repcheck::save_model(repcheck::ica(x, 3, feature_scaling = TRUE), path)
  ica_fields(repcheck::load_model(path), newdata)
}

ica_cleaned <- function(x, exclude) {
  list(data = as.matrix(repcheck::clean(repcheck::ica(x, 3), x[1:4, ], exclude)))
}

ica_of_epochs <- function(x) {
  epochs <- aperm(array(as.matrix(x), c(nrow(x) / 10, 10, 4)), c(2, 3, 1))
  list(sources = t(repcheck::ica(epochs, 3, channel_axis = 2)$sources[1, , 1:4]))
}
