% Made by tools/generate.py from the table of measures. Do not edit.
\name{concentricity_difference}
\alias{concentricity_difference}
\title{concentricity_difference: Angles with the mean row}
\description{The difference between the two matrices' mean cosines of a row with the mean row.

A symmetric distance, from 0 to 2. It has no chance level. A centred matrix, or one with a zero
row, has NaN, with a warning.}
\usage{concentricity_difference(mats, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{concentricity_difference(list(raw = attitude / 20, logged = log(attitude)))}
