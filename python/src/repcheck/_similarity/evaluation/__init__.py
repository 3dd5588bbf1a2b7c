"""Which model explains several subjects' dissimilarities?"""
