% Made by tools/generate.py from the table of measures. Do not edit.
\name{ridge_predictivity}
\alias{ridge_predictivity}
\title{ridge_predictivity: Held-out predictions of each unit}
\description{The correlation of held-out values with their prediction by ridge regression.

It is the median over the predicted columns that vary, and the mean over folds. Each fold takes
the one penalty with the least leave-one-out error on its training rows.

So that like neighbours do not give the answer away, a fold holds out one stretch of the rows,
skips a quarter as many on either side, and gives the rows before and after an intercept each.
\code{similarity} holds out whole \code{clusters}, or else whole \code{groups}, where it has them.

Directed, from -1 to 1: the score at [i, j] predicts matrix j from matrix i.}
\usage{ridge_predictivity(mats, penalties = NULL, folds = 5, series = NULL, ..., other = NULL)}
\arguments{\item{mats}{A list of M matrices, data frames or vectors with the same samples in their rows. Their columns may differ.}
\item{penalties}{Numbers, optional.
In the squared units of the data. By default they follow its scale: powers of 10 times the
largest squared singular value, from 10 down to where they have no effect, or to 1e-14.}
\item{folds}{A whole number, default 5.
Each needs three rows. A few large clusters or groups make fewer folds.}
\item{series}{TRUE or FALSE, optional.
Whether neighbouring rows may be alike. If not, a fold holds out every so many rows and has
one intercept. By default they may be, unless the rows are only sorted by class.}
\item{other}{list of K matrices, optional.
Score each of \code{mats} with each of these, and not with one another.}
\item{...}{Must be empty.}}
\value{An M x M or M x K matrix with the matrices' names. A constant matrix has NaN in its row and column, with a warning.}
\seealso{\code{\link{similarity}}, for chance levels and tests.}
\examples{ridge_predictivity(list(raw = attitude / 20, logged = log(attitude)))}
