% Made by tools/generate.py from the table of measures. Do not edit.
\name{ridge_predictivity}
\alias{ridge_predictivity}
\title{ridge_predictivity: Held-out predictions of each unit}
\description{The correlation of held-out values with their prediction by ridge regression.

It is the median over the predicted columns that vary, and the mean over folds. Each fold has
an intercept, and the one penalty with the least leave-one-out error on its training rows.

Directed, from -1 to 1: the score at [i, j] predicts matrix j from matrix i.}
\usage{ridge_predictivity(mats, penalties = NULL, folds = 5, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ.}
\item{penalties}{Numbers, optional.
In the squared units of the data. By default, the powers of 10 from 0.001 to 100,000.}
\item{folds}{A whole number, default 5.
Each holds out every so many rows, and needs three of them.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{ridge_predictivity(list(raw = attitude / 20, logged = log(attitude)))}
