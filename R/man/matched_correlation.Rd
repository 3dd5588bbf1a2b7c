% Made by tools/generate.py from the table of measures. Do not edit.
\name{matched_correlation}
\alias{matched_correlation}
\title{matched_correlation: Single units, matched one to one}
\description{The mean absolute correlation of columns under their best one-to-one matching.

Constant columns are left out, and so are the wider matrix's columns that find no partner.

Symmetric, from 0 to 1.}
\usage{matched_correlation(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Li, Yosinski, Clune, Lipson and Hopcroft (2016), Convergent learning. ICLR.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{matched_correlation(list(raw = attitude / 20, logged = log(attitude)))}
