"""Vector operations. Each knows its real value, its exact integer value and its bounds.

Building a node is the overflow proof: its bounds follow from its operands' in Python integers,
and its C types are chosen to hold them.
"""
