"""From the bytes of a text file to cells. Arrow only: runs on the driver or in a task."""
