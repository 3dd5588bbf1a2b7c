% Made by tools/generate.py from the table of measures. Do not edit.
\name{magnitude_difference}
\alias{magnitude_difference}
\title{magnitude_difference: Lengths of the mean rows}
\description{The difference between the lengths of the two mean rows.

A symmetric distance, from 0 upwards, in the units of the data. It has no chance level.}
\usage{magnitude_difference(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{magnitude_difference(list(raw = attitude / 20, logged = log(attitude)))}
