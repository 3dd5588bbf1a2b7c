% Made by tools/generate.py from the table of measures. Do not edit.
\name{hard_correlation}
\alias{hard_correlation}
\title{hard_correlation: Single units with signs, one to one}
\description{\code{matched_correlation} with signs: a column and its negative do not match.

Symmetric, from -1 to 1.}
\usage{hard_correlation(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{hard_correlation(list(raw = attitude / 20, logged = log(attitude)))}
