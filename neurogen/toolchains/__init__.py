"""Compile C and run it: what the tools of several CPUs share."""
