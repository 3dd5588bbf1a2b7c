% Made by tools/generate.py from the table of measures. Do not edit.
\name{aligned_cosine}
\alias{aligned_cosine}
\title{aligned_cosine: Directions of rows, after the best rotation}
\description{The mean cosine between matching rows, after the best rotation of the uncentred matrices.

Symmetric, from -1 to 1. A matrix with a zero row has NaN, with a warning that names it.}
\usage{aligned_cosine(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{aligned_cosine(list(raw = attitude / 20, logged = log(attitude)))}
