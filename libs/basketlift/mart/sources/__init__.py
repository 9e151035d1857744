"""One module a file format. Each cuts a file into parts, and reads a part as batches of cells."""
