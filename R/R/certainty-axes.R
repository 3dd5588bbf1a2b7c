# Where a feature's bins lie along the axis of a plot, and how that axis is labelled.

# For each row of the grid: where its bin stands (`at`), the bin's edges, the width of its `bar` of
# support, and whether lines pass through it. Missing numbers stand apart, beyond the `divider`.
grid_axis <- function(grid, axis) {
  centers <- sort(unique(grid[[axis]]), na.last = TRUE)
  kind <- attr(grid, "kinds")[axis]
  numbers <- if (kind == "categories") seq_along(centers) else centers[!is.na(centers)]
  size <- length(numbers)
  gaps <- if (size > 1) diff(numbers) else 1
  usual <- mean(gaps)
  gaps <- c(gaps[1], diff(numbers), gaps[length(gaps)])
  edges <- c(numbers[1] - min(gaps[1], usual) / 2, numbers + gaps[-1] / 2)
  edges[size + 1] <- numbers[size] + min(gaps[size + 1], usual) / 2
  is_regular <- kind %in% c("real", "whole") && all(abs(gaps - usual) <= 1e-3 * usual)
  bars <- pmin(gaps[-1], gaps[-(size + 1)], usual) * if (is_regular) 1 else 0.8
  ticks <- axis_ticks(kind, centers, numbers, range(edges))
  divider <- if (size < length(centers)) edges[size + 1]
  if (length(divider)) {
    width <- max(0.2 * diff(range(edges)), usual)
    edges <- c(edges, divider + width)
    numbers <- c(numbers, divider + width / 2)
    bars <- c(bars, max(bars))
    ticks <- c(ticks, `(missing)` = divider + width / 2)
  }
  bin <- match(grid[[axis]], centers)
  list(
    bins = data.frame(
      at = numbers[bin], from = edges[bin], to = edges[bin + 1], bar = bars[bin],
      is_joined = bin <= size & kind != "categories"
    ),
    kind = kind, is_regular = is_regular, divider = divider,
    scale = axis_scale(grid_features(grid)[axis], axis, ticks)
  )
}

# Places, named by their labels.
axis_ticks <- function(kind, centers, numbers, limits) {
  if (kind == "categories") {
    labels <- as.character(centers)
    labels[!nzchar(trimws(labels))] <- "(blank)"
    labels[is.na(centers)] <- "(missing)"
    return(stats::setNames(numbers, labels)[seq(1, length(labels), ceiling(length(labels) / 30))])
  }
  if (kind != "levels" || any(diff(numbers) < diff(range(numbers)) / 10)) {
    numbers <- Filter(function(tick) tick >= limits[1] && tick <= limits[2], pretty(limits))
  }
  stats::setNames(numbers, format(numbers, trim = TRUE))
}

axis_scale <- function(name, axis, ticks) {
  scale <- if (axis == 1) ggplot2::scale_x_continuous else ggplot2::scale_y_continuous
  is_crowded <- axis == 1 && sum(nchar(names(ticks))) > 24
  scale(name,
    breaks = unname(ticks), labels = names(ticks), expand = c(0, 0),
    guide = ggplot2::guide_axis(angle = if (is_crowded) 45 else 0)
  )
}

grid_features <- function(grid) {
  if (is.null(attr(grid, "features"))) {
    abort("This table has lost some of its columns. Plot the whole view or effect.")
  }
  attr(grid, "features")
}
