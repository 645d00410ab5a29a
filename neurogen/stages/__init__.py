"""Layers and learning rules, each written once in the operations of `neurogen.graph`."""
