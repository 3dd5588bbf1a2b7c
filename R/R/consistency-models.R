# What an R function may return, and how each kind gives a run.

is_embedding <- function(model) {
  is.data.frame(model) || inherits(model, "Matrix") || is.atomic(model)
}

has_predict_method <- function(model) {
  predicts <- function(class) !is.null(utils::getS3method("predict", class, optional = TRUE))
  any(vapply(class(model), predicts, NA))
}

refuse_fixed_embedding <- function() {
  abort(paste(
    "The estimator returned an embedding, which cannot be applied to other rows, as resampling",
    "and new data need. Return a model with a predict() method, or a function that embeds rows."
  ))
}

# `data` is what the model was fitted on: those `rows` of the `count`, or with NULL all of them.
usable_model <- function(model, data, rows, count) {
  if (inherits(model, "repcheck_ica")) {
    return(without_rows(model))
  }
  if (is.function(model) || !is_embedding(model) && has_predict_method(model)) {
    return(model)
  }
  if (inherits(model, "factanal")) {
    return(factor_model(model, data))
  }
  if (inherits(model, "kmeans")) {
    if (has_centres_of(model, data)) {
      return(structure(list(centres = model$centers), class = "repcheck_centres"))
    }
    model <- structure(model$cluster, are_labels = TRUE)
  }
  if (is.null(model) || !is_embedding(model)) {
    abort(paste0(
      "The estimator returned a ", class(model)[1], ", which has no predict() method. Return a ",
      "model that has one, a function that embeds rows, or the embedding itself."
    ))
  }
  if (is.null(rows)) model else labels_of_drawn_rows(model, rows, count)
}

labels_of_drawn_rows <- function(labels, rows, count) {
  are_whole <- holds_numbers(labels) && isTRUE(all(labels %% 1 == 0))
  if (NCOL(labels) != 1 || NROW(labels) != length(rows) || !(are_whole || is_text_run(labels))) {
    refuse_fixed_embedding()
  }
  codes <- if (are_whole) labels else as.integer(factor(unlist(labels)))
  structure(replace(rep(NA_real_, count), rows, codes), are_labels = TRUE)
}

# The model's own default, if it has one. Labels allow no other.
indeterminacy_of <- function(model, chosen) {
  if (inherits(model, "repcheck_ica")) {
    return("permutation")
  }
  if (!inherits(model, "repcheck_centres") && is.null(attr(model, "are_labels"))) {
    return(NULL)
  }
  if (!is.null(chosen) && !(rlang::is_string(chosen) && tolower(chosen) == "labels")) {
    abort("The estimator gives cluster labels, which need indeterminacy = \"labels\".")
  }
  "labels"
}

model_columns <- function(x, names) {
  if (length(names) && all(names %in% colnames(x))) x[, names, drop = FALSE] else x
}

# A function may have changed the data first, and its model then says nothing of new rows.
has_centres_of <- function(model, data) {
  values <- as.matrix(model_columns(data, colnames(model$centers)))
  is.numeric(values) && nrow(values) == length(model$cluster) && all(model$size > 0) &&
    isTRUE(all.equal(c(rowsum(values, model$cluster) / model$size), c(model$centers)))
}

# factanal() keeps neither the means nor the scales that its scores need, so this repeats its own
# calls. Like has_centres_of(), it runs in forked workers, which cannot safely call Python.
factor_model <- function(model, data) {
  values <- as.matrix(model_columns(data, colnames(model$correlation)))
  if (!is.numeric(values) || !isTRUE(all.equal(c(stats::cor(values)), c(model$correlation)))) {
    abort(paste(
      "factanal() was fitted on other values than those of x, so it cannot score the rows of x.",
      "Prepare the data first, and pass the result as x."
    ))
  }
  scaled <- attributes(scale(values))
  structure(
    list(
      correlations = model$correlation, loadings = unclass(model$loadings),
      factor_covariance = attr(model$loadings, "covariance"),
      centre = unname(scaled[["scaled:center"]]), scale = unname(scaled[["scaled:scale"]])
    ),
    class = "repcheck_factors"
  )
}

apply_model <- function(model, x, fitted) {
  if (inherits(model, "repcheck_centres")) {
    rows <- send_matrix(model_columns(x, colnames(model$centres)))
    centres <- send_matrix(model$centres)
    return(call_python("consistency.nearest_centres", x = rows, centres = centres))
  }
  if (inherits(model, "repcheck_factors")) {
    rows <- send_matrix(model_columns(x, colnames(model$correlations)))
    model$correlations <- send_matrix(model$correlations)
    scores <- call_python("consistency.factor_scores", x = rows, model = unclass(model))
    return(`colnames<-`(scores, colnames(model$loadings)))
  }
  if (!is_embedding(model)) {
    return(if (is.function(model)) model(x) else stats::predict(model, x))
  }
  if (!fitted) refuse_fixed_embedding()
  model
}
