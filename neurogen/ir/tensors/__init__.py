"""Operations on quantised tensors of rows, columns and channels, with LiteRT's integer results.

A code q stands for (q - zero) times a scale that only the importer knows.
"""
