"""Explanations of predictions: a weight for each word, the pruned tree, and a page that shows both."""

from relzoo.inference.explanation.attribution import Explanation, Method, Tree, explain_example
from relzoo.inference.explanation.page import Page

__all__ = ["Explanation", "Method", "Page", "Tree", "explain_example"]
