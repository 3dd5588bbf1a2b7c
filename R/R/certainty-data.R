# Typed columns to Python, and batches of draws back into the user's container.

is_plain_table <- function(x) is.data.frame(x) || is.matrix(x) || inherits(x, "Matrix")

as_column_frame <- function(x) {
  if (is.data.frame(x)) {
    return(x)
  }
  if (!is_plain_table(x) && !(is.atomic(x) && length(x) && length(dim(x)) < 2)) {
    abort(
      paste0("x must be a data frame or a matrix, not a ", class(x)[1], "."),
      type_error
    )
  }
  if (is_plain_table(x)) as.data.frame(as.matrix(x)) else data.frame(V1 = x)
}

take_rows <- function(values, rows) {
  if (length(dim(values)) == 2) values[rows, , drop = FALSE] else values[rows]
}

send_column <- function(values, name, is_used, as_levels) {
  sent <- list(name = as_utf8(name), is_used = is_used, declared = as_levels)
  if (NCOL(values) > 1 || is.list(values)) {
    return(c(sent, kind = if (is.list(values)) "nested" else "matrix"))
  }
  if (as_levels && is.numeric(values)) values <- factor(values, exclude = c(NA, NaN))
  if (is.numeric(values)) {
    kind <- if (is.integer(values)) "integer" else "double"
    return(c(sent, list(kind = kind, values = array(as.double(values)))))
  }
  if (!(is.factor(values) || is.character(values) || is.logical(values))) {
    return(c(sent, kind = kind_of(values)))
  }
  labels <- as_utf8(as.character(values))
  levels <- unique(if (is.factor(values)) as_utf8(levels(values)) else labels)
  levels <- levels[!is.na(levels)]
  c(sent, list(
    kind = if (is.factor(values)) "factor" else "text",
    values = array(match(labels, levels, nomatch = 0L) - 1L),
    levels = send_vector(levels)
  ))
}

drawn_column <- function(original, values, is_row) {
  if (is_row) {
    values <- unname(original[as.vector(values)])
  } else if (is.integer(original)) {
    values <- as.integer(values)
  } else {
    values <- as.vector(values)
    if (anyNA(values)) values[is.na(values)] <- NA
  }
  if (is.matrix(original)) matrix(values, dimnames = list(NULL, colnames(original))) else values
}

# `carried` names columns that predict() asks for although the model ignores them.
drawn_frame <- function(batch, frame, carried) {
  columns <- Map(drawn_column, as.list(frame)[batch$places], batch$values, batch$is_row)
  first <- rep(1L, length(batch$values[[1]]))
  for (name in setdiff(carried, names(columns))) columns[[name]] <- frame[[name]][first]
  structure(
    columns,
    class = setdiff(class(frame), c("grouped_df", "rowwise_df")),
    row.names = .set_row_names(length(first))
  )
}

# What the model is given of a batch. Some refuse a missing value in a column that they never use.
model_input <- function(x, frame, roles) {
  if (is.null(roles$used)) {
    return(function(rows) in_container_of(x, rows))
  }
  if (roles$by_position) {
    return(function(rows) in_container_of(x, rows[roles$used]))
  }
  holed <- setdiff(names(frame)[vapply(frame, anyNA, NA)], roles$needed)
  if (length(holed)) function(rows) rows[!names(rows) %in% holed] else identity
}

in_container_of <- function(x, frame) {
  if (is.data.frame(x)) {
    return(frame)
  }
  if (!is_plain_table(x)) {
    return(frame[[1]])
  }
  values <- as.matrix(frame)
  dimnames(values) <- if (!is.null(colnames(x))) list(NULL, names(frame))
  if (is.matrix(x)) values else Matrix::Matrix(values, sparse = inherits(x, "sparseMatrix"))
}
