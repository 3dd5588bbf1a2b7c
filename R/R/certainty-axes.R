# Where a feature's bins lie along the axis of a plot, and how that axis is labelled.

# For each row of the grid: where its bin stands (`at`), the bin's edges, the width of its `bar` of
# support, and whether lines pass through it. Missing numbers stand apart, beyond the `divider`.
grid_axis <- function(grid, axis) {
  centers <- sort(unique(grid[[axis]]), na.last = TRUE)
  kind <- attr(grid, "kinds")[axis]
  numbers <- centers[!is.na(centers) | kind == "categories"]
  if (kind %in% c("categories", "quantiles")) numbers <- seq_along(numbers)
  size <- length(numbers)
  gaps <- if (size > 1) diff(numbers) else 1
  usual <- mean(gaps)
  gaps <- c(gaps[1], diff(numbers), gaps[length(gaps)])
  edges <- c(numbers[1] - min(gaps[1], usual) / 2, numbers + gaps[-1] / 2)
  edges[size + 1] <- numbers[size] + min(gaps[size + 1], usual) / 2
  is_regular <- !kind %in% c("levels", "categories") && all(abs(gaps - usual) <= 1e-3 * usual)
  bars <- pmin(gaps[-1], gaps[-(size + 1)], usual) * if (is_regular) 1 else 0.8
  ticks <- axis_ticks(kind, centers, numbers, range(edges))
  divider <- NULL
  if (size < length(centers)) {
    end <- edges[size + 1]
    width <- max(0.2 * diff(range(edges)), usual)
    edges <- c(edges, end + width)
    numbers <- c(numbers, end + width / 2)
    bars <- c(bars, max(bars))
    ticks <- c(ticks, `(missing)` = end + width / 2)
    divider <- switch(axis,
      ggplot2::geom_vline(xintercept = end, linewidth = 0.3),
      ggplot2::geom_hline(yintercept = end, linewidth = 0.3)
    )
  }
  bin <- match(grid[[axis]], centers)
  name <- paste0(grid_features(grid)[axis], if (kind == "quantiles") " (by quantile)")
  list(
    bins = data.frame(
      at = numbers[bin], from = edges[bin], to = edges[bin + 1], bar = bars[bin],
      is_joined = bin <= size & kind != "categories"
    ),
    kind = kind, is_regular = is_regular, divider = divider,
    scale = label_axis(
      c("x", "y")[axis], names(ticks),
      name = name, expand = c(0, 0), places = unname(ticks)
    )
  )
}

# Places, named by their labels.
axis_ticks <- function(kind, centers, numbers, limits) {
  if (kind == "categories") {
    labels <- as.character(centers)
    labels[!nzchar(trimws(labels))] <- "(blank)"
    labels[is.na(centers)] <- "(missing)"
    return(stats::setNames(numbers, labels))
  }
  if (kind == "quantiles") {
    places <- unique(round(seq(1, length(numbers), length.out = 6)))
    labels <- vapply(signif(centers[places], 4), format, "", scientific = 5)
    return(stats::setNames(places, labels))
  }
  if (kind != "levels" || any(diff(numbers) < diff(range(numbers)) / 10)) {
    limits[2] <- limits[2] - diff(limits) / 10 * anyNA(centers) # room for "(missing)"
    numbers <- Filter(function(tick) tick >= limits[1] && tick <= limits[2], pretty(limits))
  }
  stats::setNames(numbers, format(numbers, trim = TRUE))
}

grid_features <- function(grid) {
  if (is.null(attr(grid, "features"))) {
    abort("This table has lost some of its columns. Plot the whole view or effect.")
  }
  attr(grid, "features")
}
