% Made by tools/generate.py from the table of measures. Do not edit.
\name{lin_reg}
\alias{lin_reg}
\title{lin_reg: Variance that each explains of the other}
\description{\code{linear_regression}, averaged over both directions.

Symmetric, from 0 to 1.}
\usage{lin_reg(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Kornblith, Norouzi, Lee and Hinton (2019), Similarity of neural network representations
revisited. ICML.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{lin_reg(list(raw = attitude / 20, logged = log(attitude)))}
