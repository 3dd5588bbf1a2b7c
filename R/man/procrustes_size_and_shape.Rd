% Made by tools/generate.py from the table of measures. Do not edit.
\name{procrustes_size_and_shape}
\alias{procrustes_size_and_shape}
\title{procrustes_size_and_shape: Shapes and their sizes}
\description{What is left between two centred matrices after the best rotation: the least |XR - Y|.

The narrower matrix is padded with zeros.

A symmetric distance, from 0 upwards, in the units of the data.}
\usage{procrustes_size_and_shape(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{procrustes_size_and_shape(list(raw = attitude / 20, logged = log(attitude)))}
