# Labels that find their room as they are drawn, since only then are the theme and the size known.

# An axis whose labels shrink until they fit.
fitting_axis <- function(angle = ggplot2::waiver()) {
  plain <- ggplot2::guide_axis(angle = angle)
  ggplot2::ggproto(NULL, plain, build_labels = function(key, elements, params) {
    lapply(plain$build_labels(key, elements, params), function(labels) {
      if (!inherits(labels, "titleGrob")) {
        return(labels)
      }
      labels$children[[1]] <- fitting_text(labels$children[[1]], params$aes)
      labels
    })
  })
}

# Like geom_text(), for text in the cells of a grid.
cell_text <- function(mapping, data, columns) {
  text_layer(mapping, data, function(text) fitting_text(text, "x", gap = 1 / columns))
}

# Like geom_text(), with each label beside its point, and clear of the other labels and points.
point_labels <- function(mapping) {
  text_layer(mapping, NULL, function(text) grid::gTree(text = text, cl = "repcheck_placed"))
}

text_layer <- function(mapping, data, wrap) {
  geom <- ggplot2::ggproto(NULL, ggplot2::GeomText,
    draw_panel = function(data, panel_params, coord) {
      wrap(ggplot2::GeomText$draw_panel(data, panel_params, coord))
    }
  )
  ggplot2::layer(geom, "identity", data, mapping, "identity", show.legend = FALSE)
}

# `gap` is the distance between labels, as a share of the panel, where they stand in several rows.
fitting_text <- function(text, along, gap = NULL) {
  grid::gTree(text = text, along = along, gap = gap, name = text$name, cl = "repcheck_fitting")
}

# In inches, as a column for each label.
text_sizes <- function(text) {
  grid::pushViewport(grid::viewport(gp = text$gp[1]), recording = FALSE)
  on.exit(grid::popViewport(recording = FALSE))
  lines <- lengths(strsplit(as.character(text$label), "\n", fixed = TRUE))
  rbind(
    width = grid::convertWidth(grid::stringWidth(text$label), "in", valueOnly = TRUE),
    height = lines * text$gp$fontsize[1] / 72
  )
}

#' @importFrom grid makeContent
#' @export
makeContent.repcheck_fitting <- function(x) {
  text <- x$text
  inches <- if (x$along == "x") grid::convertX else grid::convertY
  places <- inches(text[[x$along]], "in", valueOnly = TRUE)
  gaps <- diff(sort(places))
  if (!is.null(x$gap)) gaps <- inches(grid::unit(x$gap, "npc"), "in", valueOnly = TRUE)
  sizes <- text_sizes(text)[, order(places), drop = FALSE]
  slant <- abs(sinpi((text$rot[1] + 90 * (x$along == "y")) / 180))
  needs <- if (slant > 0.1) sizes["height", ] / slant else 1.25 * sizes["width", ]
  if (is.null(x$gap)) needs <- (needs[-1] + needs[-length(needs)]) / 2
  share <- min(1, gaps / needs)
  # The axis has room for labels of full size, so small ones can take turns in several lanes.
  if (slant > 0.99 && share < 0.45 && share > 0) {
    lanes <- round(sqrt(1 / share))
    share <- min(lanes * share, 0.92 / lanes)
    away <- (rank(places) - 1) %% lanes * max(sizes["width", ]) / lanes
    across <- setdiff(c("x", "y"), x$along)
    text[[across]] <- text[[across]] - grid::unit(away, "in")
  }
  text$gp$cex <- max(share, 0.5 / text$gp$fontsize[1]) # pdf() draws nothing smaller
  grid::setChildren(x, grid::gList(text))
}

#' @export
makeContent.repcheck_placed <- function(x) {
  text <- x$text
  inches <- function(across, up) {
    rbind(grid::convertX(across, "in", TRUE), grid::convertY(up, "in", TRUE))
  }
  panel <- c(inches(grid::unit(1, "npc"), grid::unit(1, "npc")))
  points <- inches(text$x, text$y)
  sizes <- text_sizes(text)
  text$gp$cex <- min(1, sqrt(0.15 * prod(panel) / sum(sizes[1, ] * sizes[2, ])))
  sizes <- sizes * text$gp$cex
  centres <- free_places(points, sizes, panel)
  edges <- pmin(pmax(points, centres - sizes / 2), centres + sizes / 2)
  text$x <- grid::unit(centres[1, ], "in")
  text$y <- grid::unit(centres[2, ], "in")
  pointers <- grid::segmentsGrob(
    points[1, ], points[2, ], edges[1, ], edges[2, ], "in",
    gp = grid::gpar(col = "grey55", lwd = 0.5)
  )
  grid::setChildren(x, grid::gList(pointers, text))
}

# Each label takes the nearest place in the panel where it covers the fewest labels and points.
free_places <- function(points, sizes, panel, point_size = 0.1) {
  turns <- rep(c(4, 12, 0, 8, 2, 6, 10, 14, seq(1, 15, 2)) / 8, 30)
  ways <- rbind(cospi(turns), sinpi(turns))
  reach <- rep(seq(point_size, by = 0.07, length.out = 30), each = 2 * 16)
  taken <- centres <- points
  extents <- 0 * points + point_size
  for (label in which(sizes[1, ] > 0)) {
    half <- sizes[, label] / 2
    tried <- points[, label] + ways * (reach + half)
    tried <- pmin(pmax(tried, half), panel - half)
    overlaps <- function(axis) {
      abs(outer(taken[axis, ], tried[axis, ], "-")) < extents[axis, ] / 2 + half[axis] + 0.01
    }
    centres[, label] <- tried[, which.min(colSums(overlaps(1) & overlaps(2)))]
    taken <- cbind(taken, centres[, label])
    extents <- cbind(extents, sizes[, label])
  }
  centres
}

are_too_many <- function(labels, most = 1000) {
  if (length(labels) > most) {
    caution(sprintf(
      "A plot has room for %s names, so these %s are left out. An axis shows their positions.",
      format(most, big.mark = ","), format(length(labels), big.mark = ",")
    ))
  }
  length(labels) > most
}

# Which labels to show, and how. Between two of 1, 2, 3, a reader knows the others.
axis_labels <- function(labels, most_numbers = 50) {
  labels <- as.character(labels)
  are_counted <- all(grepl("^[0-9]+$", labels)) && all(diff(as.numeric(labels)) == 1)
  if (!are_counted && are_too_many(labels)) {
    return(axis_labels(seq_along(labels)))
  }
  step <- if (are_counted) ceiling(length(labels) / most_numbers) else 1
  kept <- seq(1, length(labels), by = step)
  list(kept = kept, text = shortened(labels[kept]))
}

label_axis <- function(axis, labels, ..., places = seq_along(labels)) {
  shown <- axis_labels(labels)
  places <- places[shown$kept]
  labels <- shown$text
  is_crowded <- axis == "x" && length(labels) * max(nchar(labels)) > 30
  scale <- if (axis == "x") ggplot2::scale_x_continuous else ggplot2::scale_y_continuous
  scale(
    breaks = places, labels = labels, minor_breaks = NULL, ...,
    guide = fitting_axis(if (!is_crowded) 0 else if (length(labels) > 24) 90 else 45)
  )
}

whole_number_axis <- function() {
  ggplot2::scale_x_continuous(breaks = function(ends) unique(round(pretty(ends))))
}

# Long labels lose their middle, unless that is what tells them apart.
shortened <- function(text) {
  cut <- paste0(substr(text, 1, 16), "...", substring(text, nchar(text) - 16))
  cut <- ifelse(nchar(text) > 36 & !grepl("\n", text, fixed = TRUE), cut, text)
  if (length(unique(cut)) < length(unique(text))) text else cut
}

wrapped <- function(title, width = 46) paste(strwrap(title, width), collapse = "\n")
