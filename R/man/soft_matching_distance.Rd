% Made by tools/generate.py from the table of measures. Do not edit.
\name{soft_matching_distance}
\alias{soft_matching_distance}
\title{soft_matching_distance: Single units and their sizes}
\description{The 2-Wasserstein distance between the two sets of centred columns.

A symmetric distance, from 0 upwards, in the units of the data.}
\usage{soft_matching_distance(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Khosla and Williams (2023), Soft matching distance: a metric on neural representations that
captures single-neuron tuning. arXiv 2311.09466.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{soft_matching_distance(list(raw = attitude / 20, logged = log(attitude)))}
