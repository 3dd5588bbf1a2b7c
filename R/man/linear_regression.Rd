% Made by tools/generate.py from the table of measures. Do not edit.
\name{linear_regression}
\alias{linear_regression}
\title{linear_regression: Variance that one explains of the other}
\description{The share of one matrix's variance that least squares with an intercept explains.

Directed, from 0 to 1: the score at [i, j] predicts matrix j from matrix i.}
\usage{linear_regression(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{linear_regression(list(raw = attitude / 20, logged = log(attitude)))}
