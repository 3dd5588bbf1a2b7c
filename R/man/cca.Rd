% Made by tools/generate.py from the table of measures. Do not edit.
\name{cca}
\alias{cca}
\title{cca: Whole subspaces}
\description{Canonical correlation analysis of all the columns, as many as their numerical rank.

Symmetric, from 0 to 1.}
\usage{cca(mats, summary_type = NULL, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows, or an \code{\link{accumulator}}. Their columns may differ.}
\item{summary_type}{One of "yanai", "pillai", default "yanai".
The mean of the squared canonical correlations, or of the correlations.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\references{Ramsay, ten Berge and Styan (1984), Matrix correlation. Psychometrika 49.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{cca(list(raw = attitude / 20, logged = log(attitude)))}
