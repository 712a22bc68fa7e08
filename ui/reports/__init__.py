"""One HTML report for each job."""
