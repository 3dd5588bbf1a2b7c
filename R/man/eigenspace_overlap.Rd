% Made by tools/generate.py from the table of measures. Do not edit.
\name{eigenspace_overlap}
\alias{eigenspace_overlap}
\title{eigenspace_overlap: Whole subspaces, not centred}
\description{|U'V|^2 over the larger rank, where U and V are orthonormal bases of the uncentred columns.

Symmetric, from 0 to 1.}
\usage{eigenspace_overlap(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{May, Zhang, Dao and Re (2019), On the downstream performance of compressed word embeddings.
NeurIPS.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{eigenspace_overlap(list(raw = attitude / 20, logged = log(attitude)))}
