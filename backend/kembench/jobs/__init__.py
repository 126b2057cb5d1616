"""A job's life. Whatever changes a job, its batches or its runs first locks the job's row."""
