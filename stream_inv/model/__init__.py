"""What a model holds, how it is stored, and the pipeline that runs it."""
