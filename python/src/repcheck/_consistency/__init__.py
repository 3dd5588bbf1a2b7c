"""Does this model learn the same thing twice?"""
