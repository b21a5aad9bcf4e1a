"""Reading data, finding its columns, and running steps over it."""
