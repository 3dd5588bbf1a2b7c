# pkgbuild runs this before building.
source("tools/bundle.R")
