"""Opens the models of earlier formats. Nothing outside knows their names."""
