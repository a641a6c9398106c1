"""Reading and writing files, however they were saved."""
