# Everything that conversion to Python would lose. Python's door does the checking.

# Text that is not valid UTF-8 could not cross, so its stray bytes are spelled out.
as_utf8 <- function(text) iconv(enc2utf8(text), "UTF-8", "UTF-8", sub = "byte")

# Always a Python list, also for one value.
send_vector <- function(x) {
  if (!is.null(x)) as.list(unname(if (is.character(x)) as_utf8(x) else x))
}

holds_numbers <- function(x) is.numeric(x) || is.logical(x)

kind_of <- function(x) {
  if (is.character(x)) "text" else if (is.object(x)) class(x)[1] else typeof(x)
}

# Doubles keep NA visible, and a plain matrix of them crosses with no copy.
as_doubles <- function(x) {
  if (is.double(x) && !is.object(x) && is.array(x)) {
    return(x)
  }
  array(as.double(x), if (is.null(dim(x))) length(x) else dim(x))
}

# The names of the rows of the first that has any. A data frame's own numbers are none.
row_names_of <- function(...) {
  Find(Negate(is.null), lapply(list(...), function(x) {
    if (inherits(x, "dist")) {
      return(attr(x, "Labels"))
    }
    if (is.null(dim(x))) names(x) else if (!is.data.frame(x) || .row_names_info(x) > 0) rownames(x)
  }))
}

send_matrix <- function(x) {
  if (is.data.frame(x)) {
    return(send_data_frame(x))
  }
  if (inherits(x, "dist")) {
    return(send_dist(x))
  }
  if (inherits(x, "sparseMatrix")) {
    return(sent_table(send_sparse(x), colnames(x), rownames(x)))
  }
  if (inherits(x, "Matrix")) x <- as.matrix(x)
  if (is.null(x)) x <- double()
  if (!holds_numbers(x)) {
    return(sent_table(NULL, non_numeric = list(`1` = kind_of(x))))
  }
  if (length(dim(x)) == 2) {
    sent_table(as_doubles(x), colnames(x), rownames(x))
  } else {
    sent_table(as_doubles(x), row_labels = names(x))
  }
}

# R lists the lower triangle by columns, which is SciPy's order.
send_dist <- function(x) {
  labels <- attr(x, "Labels")
  if (!is.null(labels)) labels <- as.character(labels)
  c(sent_table(array(as.double(x)), row_labels = labels), is_dist = TRUE)
}

send_data_frame <- function(x) {
  columns <- as.list(x)
  non_numeric <- lapply(Filter(Negate(holds_numbers), columns), kind_of)
  if (length(non_numeric)) {
    names(non_numeric) <- paste0("\"", as_utf8(names(non_numeric)), "\"")
    return(sent_table(NULL, non_numeric = non_numeric[1]))
  }
  widths <- vapply(columns, NCOL, integer(1))
  values <- as.double(unlist(lapply(columns, as.double), use.names = FALSE))
  dim(values) <- c(nrow(x), sum(widths))
  labels <- rep(names(x), widths)
  nested <- rep(widths > 1, widths)
  labels[nested] <- paste0(labels, ".", sequence(widths))[nested]
  sent_table(values, labels, attr(x, "row.names"))
}

send_sparse <- function(x) {
  python_bridge()
  cells <- Matrix::mat2triplet(methods::as(x, "generalMatrix"))
  values <- if (is.null(cells$x)) rep(1, length(cells$i)) else cells$x
  reticulate::import("scipy.sparse", convert = FALSE)$csr_array(
    reticulate::tuple(as_doubles(values), lapply(cells[c("i", "j")], function(index) {
      array(index - 1L)
    }) |> unname()),
    shape = reticulate::tuple(nrow(x), ncol(x))
  )
}

sent_table <- function(values, columns = NULL, row_labels = NULL, non_numeric = NULL) {
  if (is.integer(row_labels)) {
    row_labels <- array(row_labels)
  } else {
    row_labels <- send_vector(row_labels)
  }
  list(
    values = values, columns = send_vector(columns), row_labels = row_labels,
    non_numeric = non_numeric
  )
}

send_matrices <- function(mats) {
  if (!is.list(mats) || is.data.frame(mats)) {
    return(list(items = NULL, kind = if (is.data.frame(mats)) "data frame" else class(mats)[1]))
  }
  if (length(mats) > 2000) call_python("inputs.check_count", count = length(mats))
  labels <- if (is.null(names(mats))) character(length(mats)) else names(mats)
  labels[is.na(labels)] <- ""
  list(items = unname(lapply(mats, send_matrix)), names = send_vector(labels))
}

# A measure's options, of which `partial` holds one matrix or a list of them.
send_options <- function(options) {
  partial <- options[["partial"]]
  if (!is.null(partial)) {
    is_one <- !is.list(partial) || is.data.frame(partial)
    options$partial <- send_matrices(if (is_one) list(partial) else partial)
  }
  options
}

# NULL asks for a seed from R's generator, so that set.seed() holds.
send_seed <- function(random_state) {
  if (is.null(random_state)) sample.int(.Machine$integer.max, 1) else random_state
}
