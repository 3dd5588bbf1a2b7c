% Made by tools/generate.py from the table of measures. Do not edit.
\name{soft_correlation}
\alias{soft_correlation}
\title{soft_correlation: Each unit with its best partner}
\description{Each column's highest signed correlation with any of the other matrix's columns.

It is averaged over each matrix's columns that vary, and then over the two matrices.

Symmetric, from -1 to 1.}
\usage{soft_correlation(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{soft_correlation(list(raw = attitude / 20, logged = log(attitude)))}
