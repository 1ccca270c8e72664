"""C++ expressions: their syntax, names, types and arithmetic."""
