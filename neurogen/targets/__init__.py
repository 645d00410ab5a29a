"""The CPUs: each one's kernels, costs and tools."""
