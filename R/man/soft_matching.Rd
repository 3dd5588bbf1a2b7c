% Made by tools/generate.py from the table of measures. Do not edit.
\name{soft_matching}
\alias{soft_matching}
\title{soft_matching: Single units, by optimal transport}
\description{The mean signed correlation of columns under their best transport plan.

Every column that varies has the same weight in its matrix, and may split it among several
partners. With as many of those columns on both sides, this is \code{hard_correlation}.

Symmetric, from -1 to 1.}
\usage{soft_matching(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Khosla and Williams (2023), Soft matching distance: a metric on neural representations that
captures single-neuron tuning. arXiv 2311.09466.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{soft_matching(list(raw = attitude / 20, logged = log(attitude)))}
