"""A C++ program's recorded types, and the values that they give to bytes."""
