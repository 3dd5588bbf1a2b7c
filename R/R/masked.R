# Other packages have a cca(), a procrustes() and an ica(), which attaching repcheck masks.

refuse_as_masked <- function(name, packages, ours) {
  theirs <- paste0(packages, "::", name, "()", collapse = " or ")
  abort(
    paste0("This is repcheck's ", name, "(): ", ours, " If you meant ", theirs, ", call it so."),
    type_error
  )
}

# vegan takes a formula, or tables or ordinations one by one.
refuse_call_to_vegan <- function(.name, mats, ...) {
  is_ours <- !missing(mats) && is.list(mats) && !is.data.frame(mats) &&
    sum(nzchar(...names())) == ...length() &&
    !any(c("X", "Y", "scale", "symmetric", "scores") %in% ...names())
  if (!is_ours) {
    refuse_as_masked(.name, "vegan", "mats must be a list of matrices, such as list(x, y).")
  }
}

their_ica_arguments <- list(
  ica = c(
    "X", "nc", "method", "center", "maxit", "Rmat", "fun", "alpha", "signs", "signswitch", "rate",
    "rateanneal"
  ),
  e1071 = c("X", "lrate", "epochs", "ncomp", "fun")
)

# ica::ica() has its method in third place, and an `alg` that R takes for our `algorithm`.
refuse_call_to_other_ica <- function(.third, .algorithm, ...) {
  known <- toString(setdiff(names(formals(ica)), "..."))
  is_theirs <- vapply(their_ica_arguments, function(names) any(names %in% ...names()), NA)
  is_theirs[["ica"]] <- is_theirs[["ica"]] ||
    rlang::is_string(.third, c("fast", "imax", "jade")) ||
    rlang::is_string(.algorithm, c("par", "def", "newton", "gradient"))
  if (any(is_theirs)) {
    refuse_as_masked("ica", names(which(is_theirs)), paste0("its arguments are ", known, "."))
  }
  refuse_other_arguments(known, ...)
}
