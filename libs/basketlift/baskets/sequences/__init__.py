"""What follows what: frequent sequences, and the rules among them."""
