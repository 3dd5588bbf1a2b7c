# An option that only R uses, such as the kind of a plot: any letter case, as in Python.
choose_option <- function(name, value, choices) {
  if (!rlang::is_string(value) || !tolower(value) %in% choices) {
    abort(sprintf(
      "%s cannot be %s. The choices are %s.",
      name, deparse1(value), paste0("\"", choices, "\"", collapse = ", ")
    ))
  }
  tolower(value)
}

# An argument such as `new_data` would otherwise be ignored, and the training rows used.
refuse_other_arguments <- function(known, ...) {
  if (...length()) {
    given <- c(Filter(nzchar, names(list(...))), "with no name")[1]
    abort(paste0("Unknown argument ", given, ". The arguments are ", known, "."))
  }
}

# Before R's own functions would fail on it, in words that name no argument.
refuse_non_vector <- function(value, what) {
  if (!is.null(value) && !is.atomic(value) && !is.list(value)) {
    abort(paste0(what, " must be a vector, not of the class ", class(value)[1], "."), type_error)
  }
}
