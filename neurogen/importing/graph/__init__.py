"""The path that TensorFlow Lite's and ONNX's convolutional networks share.

A reader calls `building` to make `steps`. Those are fused, quantised unless their file already is,
pruned, and given a head.
"""
