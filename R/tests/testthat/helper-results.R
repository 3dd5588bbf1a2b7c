# One result of every class, made on first use. test-methods.R fails when a class has none.
delayedAssign("results", local({
  parts <- as.list(USArrests)
  compared <- similarity(parts, interval = 0.95, permutations = 19, series = FALSE)
  scaled <- scale(USArrests)
  map <- certainty_map(lm(mpg ~ wt + factor(cyl), mtcars), mtcars[c(1, 2, 6)], n_samples = 2000)
  list(
    similarity = compared,
    similarities = similarity(parts, measure = c("cca", "magnitude_difference"), series = FALSE),
    difference = score_difference(compared, 1:2, c(1, 3)),
    group_comparison = compare_groups(compared, c("a", "a", "b", "b")),
    disagreement = sample_disagreement(scaled[, 1:2], scaled[, 3:4]),
    svcca = svcca_fit(USArrests[1:2], USArrests[3:4], variance = 1),
    evaluation = evaluate_models(lapply(parts, dist), list(all = dist(scaled), two = scaled[, -1])),
    accumulator = update(accumulator(), list(USArrests[1:2], USArrests[3:4])),
    consistency = consistency(list(scaled, scaled[, 4:1]), "permutation"),
    ensemble = consistency_ensemble(scaled, prcomp, rank. = 2, resample = "bootstrap"),
    curve = consistency_curve(scaled, prcomp, "rank.", 1:2, resample = "bootstrap"),
    feature_match = match_features(scaled, scaled[, 3:1]),
    ica = suppressWarnings(ica(quakes[3:5], 2)),
    certainty_map = map,
    certainty_view = certainty_view(map, "wt"),
    certainty_effect = certainty_effect(map, "cyl"),
    certainty_importance = certainty_importance(map)
  )
}))
