"""Finding a job's code, identifying it, and sending it to workers."""
