"""A structural model fitted on a DAG, and what it says each row would have been."""
