"""One reader for each kind of sensor file. Each returns a `Table`, as the file has it."""
