% Made by tools/generate.py from the table of measures. Do not edit.
\name{orthogonal_procrustes}
\alias{orthogonal_procrustes}
\title{orthogonal_procrustes: Shapes, by what a rotation leaves}
\description{\code{procrustes_size_and_shape} of the centred matrices, each scaled to norm 1.

A symmetric distance, from 0 to the square root of 2.}
\usage{orthogonal_procrustes(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{orthogonal_procrustes(list(raw = attitude / 20, logged = log(attitude)))}
