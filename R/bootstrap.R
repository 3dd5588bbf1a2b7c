# pkgbuild runs this before building.
source("tools/bundle.R")
source("tools/vignettes.R", local = new.env())
