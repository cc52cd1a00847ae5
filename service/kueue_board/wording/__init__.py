"""Sentences for people, made from the codes and numbers of the analysis.

A cause's sentence is in the file of the same name as its rule in `diagnosis/reasons/`, and `sentences.py` puts a whole
answer together from it. Throughout, a "note" is an optional sentence to append: it is empty, or starts with a space.
"""
