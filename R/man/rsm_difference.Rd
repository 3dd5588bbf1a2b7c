% Made by tools/generate.py from the table of measures. Do not edit.
\name{rsm_difference}
\alias{rsm_difference}
\title{rsm_difference: Distances, in their own units}
\description{The norm of the difference between the two n x n matrices of Euclidean distances.

A symmetric distance, from 0 upwards, in the units of the data.}
\usage{rsm_difference(mats, norm = "fro", ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ. Any may be a \code{dist}.}
\item{norm}{"fro" or 2, default "fro".
The root of the sum of squares, or the largest singular value.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{rsm_difference(list(raw = attitude / 20, logged = log(attitude)))}
