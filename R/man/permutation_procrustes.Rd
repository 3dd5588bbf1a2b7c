% Made by tools/generate.py from the table of measures. Do not edit.
\name{permutation_procrustes}
\alias{permutation_procrustes}
\title{permutation_procrustes: Raw values, in the best order of units}
\description{What is left between two uncentred matrices after the best order of one's columns.

The narrower matrix is padded with zeros.

A symmetric distance, from 0 upwards, in the units of the data.}
\usage{permutation_procrustes(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{permutation_procrustes(list(raw = attitude / 20, logged = log(attitude)))}
